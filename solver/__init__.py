"""Searches and proofs. The only package that imports OR-Tools or z3, and it does so lazily."""
