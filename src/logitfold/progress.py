"""Progress leaves the numerical code through one callback, which the caller may install."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send `(task, steps done, steps in all)` to `listener` while the block runs."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tell(task: str, done: int, total: int) -> None:
    """Report progress, if anyone listens. A task ends when `done` reaches `total`."""
    if listener := _listener.get():
        listener(task, done, total)


def tracked[T](task: str, items: Iterable[T], total: int) -> Iterator[T]:
    """Yield `items`, reporting each as a step of `task`."""
    tell(task, 0, total)
    for done, item in enumerate(items, start=1):
        tell(task, done, total)
        yield item
