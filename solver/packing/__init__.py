"""Searches for offsets, and explains why there are none."""
