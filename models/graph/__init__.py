"""Models of a conflict graph: the clique relaxation and the exact assignment model."""
