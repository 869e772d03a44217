"""Integer models of an ordering."""
