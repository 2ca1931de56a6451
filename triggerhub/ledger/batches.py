"""Batches that are bounded in bytes too, since one row can take megabytes."""

from collections.abc import Callable, Iterable, Iterator

BATCH_BYTES = 4 * 1024 * 1024


def batches[T](items: Iterable[T], most: int, size_of: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == most or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
