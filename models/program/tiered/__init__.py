"""The residency model for tiers whose slots run out, or whose transfers depend on a state."""
