"""Building RISC-V programs and running them under qemu, for benchmarks and tests."""
