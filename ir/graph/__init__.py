"""Conflict graphs: values that keep one register all their life, or are spilled whole."""
