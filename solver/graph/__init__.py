"""Solving, explaining and comparing on conflict graphs."""
