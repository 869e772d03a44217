"""Measurements. `python -m benchmarks [NAME...]` writes each module's tables to results/."""
