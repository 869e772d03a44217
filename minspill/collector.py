"""Problems and models are millions of small objects with hardly a cycle among them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLDS = (200_000, 20, 100)


@contextmanager
def rare_collections() -> Iterator[None]:
    before = gc.get_threshold()
    if before == _THRESHOLDS or not before[0]:  # another call will restore them, or none are made
        yield
        return
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
