"""Results to standard output; notes, errors and progress to standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

lazy from numba.core import event

from logitfold.cli.wording import in_options
from logitfold.notes import Note
from logitfold.present.terminal.text import paragraph, printable
from logitfold.progress import listening
lazy from logitfold.assess.rendering import plain

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 30


def show(text: str, notes: Iterable[Note] = ()) -> None:
    """Print a result, and then what to check about it."""
    _bar.clear()
    print(text, flush=True)
    remark(notes, start="\n")


def show_json(values: Mapping[str, Any], notes: Iterable[Note]) -> None:
    notes = list(notes)
    reworded = [Note(note.code, in_options(note.message), note.columns) for note in _once(notes)]
    _bar.clear()
    print(json.dumps(plain({**values, "notes": reworded}), indent=1, allow_nan=False), flush=True)
    remark(notes)


def remark(notes: Iterable[Note], start: str = "") -> None:
    if lines := [paragraph(in_options(note.message), "Note: ") for note in _once(notes)]:
        say(start + "\n".join(lines))


def complain(message: str) -> None:
    say("Error: " + "\n".join(map(printable, in_options(message).split("\n"))))


def say(text: str) -> None:
    _bar.clear()
    print(text, file=sys.stderr, flush=True)


def _once(notes: Iterable[Note]) -> list[Note]:
    return list(dict.fromkeys(notes))


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw a bar on a terminal, once the work has lasted long enough to need one."""
    _bar.restart()
    try:
        with listening(_bar.advance if sys.stderr.isatty() else None):
            yield
    finally:
        _bar.clear()


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the wait if Numba has to compile, which it does only where its cache is empty."""

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, _: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                say("Compiling for this computer. It takes some seconds, the first time only.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


class _Bar:
    """One line for the outermost task under way, since inner ones come and go too fast to read."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._tasks: dict[str, float] = {}
        self._next_draw = time.monotonic() + _QUIET_SECONDS
        self._drawn = 0

    def advance(self, task: str, done: int, total: int) -> None:
        tasks = self._tasks
        if task in tasks:  # any task begun since is over, whether or not it said so
            while next(reversed(tasks)) != task:
                tasks.popitem()
        tasks[task] = done / max(total, 1)
        if done >= total:
            del tasks[task]
        if tasks and time.monotonic() >= self._next_draw:
            self._draw(*next(iter(tasks.items())))

    def clear(self) -> None:
        if self._drawn:
            self._write(" " * self._drawn + "\r")
            self._drawn = 0

    def _draw(self, task: str, share: float) -> None:
        line = f"{task} [{'#' * round(share * _BAR_WIDTH):<{_BAR_WIDTH}}] {share:.0%}"
        self._write(line.ljust(self._drawn))
        self._drawn = max(self._drawn, len(line))
        self._next_draw = time.monotonic() + _REDRAW_SECONDS

    def _write(self, line: str) -> None:
        print("\r" + line, end="", file=sys.stderr, flush=True)


_bar = _Bar()
