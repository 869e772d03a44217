"""LLVM's machine IR for RISC-V, as `llc -stop-before=greedy,1` writes it."""

from minspill.frontends.mir.target import MirTarget

TARGET = MirTarget()
