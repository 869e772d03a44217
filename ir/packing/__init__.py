"""Sized buffers with lifetimes, to be given offsets in one arena."""
