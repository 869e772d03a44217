"""minspill, an optimal register allocator."""
