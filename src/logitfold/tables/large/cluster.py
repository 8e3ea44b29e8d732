"""Blocks held by the workers of a Dask cluster.

A pass is one task for each partition. Everything on the workers is the result of a task, never
scattered data, so the scheduler can make it again when a worker dies.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pickle import dumps, loads
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
lazy import dask
lazy from distributed import KilledWorker
lazy from distributed.client import ClosedClientError
lazy from distributed.comm import CommClosedError
lazy from distributed.protocol import pickle

from logitfold.errors import LogitfoldError
from logitfold.tables.large.parts import Visit
from logitfold.tables.rows import added
from logitfold.threads import using_threads

CONNECT_SECONDS = 10.0
_GATHERED = 64  # results fetched in one exchange
_SHARED_BYTES = 1 << 17  # a larger work function goes to each worker once, not with each task


@contextmanager
def connected(address: str | None, seconds: float = CONNECT_SECONDS) -> Iterator[Any]:
    """A client of the scheduler at `address`, or `None` for no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise LogitfoldError(
            "A scheduler needs Dask, which is not installed. Run: pip install 'logitfold[dask]'"
        ) from error
    try:
        client = Client(address, timeout=seconds)
    except (OSError, ValueError) as error:
        raise LogitfoldError(
            f'Cannot reach a Dask scheduler at "{address}". Check the address, which looks like '
            "tcp://host:8786, and that `dask scheduler` is running there."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=seconds)
        except TimeoutError as error:
            raise LogitfoldError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            ) from error
        yield client


def current_client() -> Any:
    """The client that Dask itself would use, if there is one."""
    try:
        return sys.modules["distributed"].get_client()
    except KeyError, ValueError:
        return None


@contextmanager
def _surviving() -> Iterator[None]:
    """Explain the failures that the scheduler cannot make good."""
    try:
        # Each row's label travels with the tasks by design, so Dask's advice would mislead.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
            yield
    except KilledWorker as error:
        raise LogitfoldError(
            "Several workers in turn died on the same partition, most likely for lack of memory. "
            "Give the workers more memory, or use smaller partitions."
        ) from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise LogitfoldError(
            "The connection to the Dask scheduler was lost, or the work was cancelled there. "
            "Check that the scheduler is running, and try again."
        ) from error


def _gathered(client: Any, futures: list[Any]) -> Iterator[Any]:
    for first in range(0, len(futures), _GATHERED):
        with _surviving():
            results = client.gather(futures[first : first + _GATHERED])
        yield from results


def _started(client: Any, work: Callable[[Any], Any], pieces: Sequence[Any]) -> list[Any]:
    """Start `work` on each piece, which is a Dask `Delayed` or a function that reads it."""
    shared = dask.delayed(pickle.dumps(work), traverse=False)
    loads = (p if dask.is_dask_collection(p) else dask.delayed(p, pure=False)() for p in pieces)
    with _surviving():
        return client.compute([dask.delayed(_work_on, pure=False)(shared, load) for load in loads])


def _work_on(work: bytes, piece: Any) -> Any:
    with using_threads(1):
        return loads(work)(piece)


def map_pieces[R](client: Any, work: Callable[[Any], R], pieces: Sequence[Any]) -> Iterator[R]:
    """Yield `work(piece)` in order, keeping the workers a little ahead of the caller."""
    with _surviving():
        window = max(8, 2 * sum(client.nthreads().values()))
    running: list[Any] = []
    for first in range(0, len(pieces) + window, window):
        ahead = _started(client, work, pieces[first : first + window])
        yield from _gathered(client, running)
        running = ahead


def keep_pieces[R](
    client: Any, work: Callable[[Any], tuple[list[Any], R]], pieces: Sequence[Any]
) -> tuple[list[Any], Iterator[R]]:
    """`work` gives blocks, which stay on the workers, and a report, which comes back."""
    pairs = _started(client, work, pieces)
    with _surviving():
        blocks, reports = (client.map(itemgetter(item), pairs) for item in (0, 1))
    return blocks, _gathered(client, reports)


@dataclass(frozen=True)
class Partitions:
    """A `Store` on a cluster. Each partition is a list of blocks."""

    client: Any
    partitions: Sequence[Any]
    homes: Sequence[tuple[int, int]]
    """Each block's partition, and its place there."""

    def visit[R](
        self, work: Callable[..., R], visits: Iterable[Visit], adding: bool = False
    ) -> Iterator[R]:
        futures, _ = self._submit(work, visits, adding)
        for results in _gathered(self.client, futures):
            yield from results

    def converted(self, convert: Callable[..., Any], visits: Iterable[Visit]) -> Partitions:
        futures, counts = self._submit(convert, visits, adding=False)
        return Partitions(self.client, futures, homes_of(counts))

    def _submit(
        self, work: Callable[..., Any], visits: Iterable[Visit], adding: bool
    ) -> tuple[list[Any], list[int]]:
        """A task for each partition that is visited, and how many visits each makes."""
        # Dask searches arguments for tasks and hashes them, but passes bytes straight through.
        partitions, orders, counts = [], [], []
        for partition, own in groupby(visits, lambda visit: self.homes[visit.place][0]):
            calls = [(self.homes[v.place][1], [*map(_packed, v.arguments)]) for v in own]
            partitions.append(self.partitions[partition])
            orders.append(dumps(calls, protocol=5))
            counts.append(len(calls))
        shared, name = pickle.dumps(work), f"logitfold-{uuid4().hex}"
        with _surviving():
            if len(shared) > _SHARED_BYTES:
                shared = self.client.submit(bytes, shared, key=name)
            keys = [(name, index) for index in range(len(orders))]
            tasks = partitions, orders, [shared] * len(keys), [adding] * len(keys)
            return self.client.map(_visit_partition, *tasks, key=keys) if keys else [], counts


def homes_of(counts: Sequence[int]) -> list[tuple[int, int]]:
    """`Partitions.homes`, from the number of blocks in each partition."""
    return [(partition, place) for partition, count in enumerate(counts) for place in range(count)]


def _visit_partition(blocks: list[Any], orders: bytes, work: bytes, adding: bool) -> list[Any]:
    run = loads(work)
    with using_threads(1):  # the worker's own threads already fill its cores
        results = (run(blocks[place], *map(_unpacked, given)) for place, given in loads(orders))
        return [added(results)] if adding else list(results)


class _Packed(NamedTuple):
    """A vector of whole numbers, as its distances from `least` in as few bits as will do."""

    least: int
    distances: Any
    length: int
    dtype: Any
    is_bits: bool


def _packed(values: Any) -> Any:
    if not isinstance(values, np.ndarray) or values.ndim != 1 or not len(values):
        return values
    if values.dtype.kind not in "bi":
        return values
    least, span = int(values.min()), int(values.max()) - int(values.min())
    if span <= 1:
        return _Packed(least, np.packbits(values != least), len(values), values.dtype, True)
    distances = (values - least).astype(np.min_scalar_type(span))
    return _Packed(least, distances, len(values), values.dtype, False)


def _unpacked(values: Any) -> Any:
    if not isinstance(values, _Packed):
        return values
    least, distances, length, dtype, is_bits = values
    distances = np.unpackbits(distances, count=length) if is_bits else distances
    return distances.astype(dtype) + dtype.type(least)
