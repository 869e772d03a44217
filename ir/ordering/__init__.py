"""Operations to be ordered, so that their results need the fewest typed buffers."""
