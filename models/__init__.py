"""Solver-neutral, deterministic integer models, and certificates of their bounds."""
