"""One package for each target, exporting a `TARGET`."""
