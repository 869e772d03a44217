"""Searches for the order of operations that needs the least storage."""
