"""Cuts a long series of spectra into batches of the size that is quickest to calculate."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

BATCH_VALUES = 2**18  # so that a batch stays in the processor's cache
FEWEST_IN_BATCH, MOST_IN_BATCH = 16, 512


@contextmanager
def in_batches(count: int, channels: int) -> Iterator[list[slice]]:
    """Give the batches of `count` spectra, and save time on memory while they are worked on."""
    size = min(max(BATCH_VALUES // (channels + 1), FEWEST_IN_BATCH), MOST_IN_BATCH)
    # glibc gives free memory back to the system unless it has seen a block of half that size freed.
    # Fetching each batch's memory anew would double the time.
    np.empty(8 * BATCH_VALUES)
    # Results hold no cycles, and searching a growing list of them takes a third of the time.
    if was_collecting := gc.isenabled():  # if not, another thread may be about to start it again
        gc.disable()
    try:
        yield [slice(start, start + size) for start in range(0, count, size)]
    finally:
        if was_collecting:
            gc.enable()
