"""Integer models of a packing."""
