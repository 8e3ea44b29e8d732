"""The surroundings of a command's work: threads, a cluster, progress and warnings."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from logitfold.cli import console
from logitfold.cli.options import RunningOptions
from logitfold.errors import LogitfoldError, LogitfoldWarning
from logitfold.notes import Note
from logitfold.tables.large.paths import is_large
from logitfold.threads import using_threads
lazy from logitfold.tables.large.cluster import connected


@dataclass(frozen=True)
class Workplace:
    stream: bool | None
    client: Any
    start_computing: Callable[[], None]
    """Loads the compiler and the linear algebra, which is most of a command's start-up."""

    def streams(self, path: str) -> bool:
        """Whether a file is to be read in batches, and never held whole."""
        if self.client is not None or self.stream is not None:
            return self.client is not None or bool(self.stream)
        return is_large(path)


@contextmanager
def working(running: RunningOptions, may_be_light: bool = False) -> Iterator[Workplace]:
    """With `may_be_light`, the caller starts computing only if the job turns out to need it."""
    if running.jobs == 0:
        raise LogitfoldError("--jobs must be a number of threads, or -1 for every core, not 0.")
    if running.scheduler is not None and running.stream is False:
        raise LogitfoldError("--scheduler always streams the file. Remove --no-stream.")
    if running.scheduler is not None and not running.scheduler.strip():
        raise LogitfoldError("--scheduler is empty. Give an address, such as tcp://host:8786.")
    with ExitStack() as stack:
        client = None
        if running.scheduler is not None:
            client = stack.enter_context(connected(running.scheduler))

        def start_computing() -> None:
            stack.enter_context(using_threads(running.jobs))
            stack.enter_context(console.announcing_compilation())

        if not may_be_light:
            start_computing()
        stack.enter_context(console.showing_progress())
        stack.enter_context(_warnings_as_notes())
        yield Workplace(running.stream, client, start_computing)


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LogitfoldWarning)
        yield
    console.remark(Note("warning", str(each.message)) for each in caught)
