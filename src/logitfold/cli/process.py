"""What concerns the whole process: a quick start and end, Ctrl-C, and a closed pipe."""

import gc
import io
import os
import signal
import socket
import sys
import threading
import time
from typing import NoReturn

lazy from logitfold.cli.app import run

INTERRUPTED = 130

_SECONDS_TO_TIDY_UP = 0.7
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit with its status."""
    # Imports make many objects and no garbage, so searching for it would only slow the start.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    interrupted = _watch_for_interrupt()
    try:
        status = run(sys.argv[1:])
    finally:
        # A library may turn the interrupt into any error. An ordinary exit would wait for threads.
        if interrupted.is_set():
            os._exit(INTERRUPTED)
    _flush_output()
    gc.freeze()
    sys.exit(status)


def _watch_for_interrupt() -> threading.Event:
    """End the process soon after Ctrl-C, even where compiled code keeps Python from noticing."""
    interrupted = threading.Event()

    def interrupt(*_: object) -> NoReturn:
        interrupted.set()
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is for a background job
        signal.signal(signal.SIGINT, interrupt)
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while reader.recv(1) != bytes([signal.SIGINT]):
            pass
        time.sleep(_SECONDS_TO_TIDY_UP)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
    # The compiler's callbacks cannot raise an interrupt, and would print it instead.
    usual = sys.unraisablehook
    sys.unraisablehook = lambda e: None if e.exc_type is KeyboardInterrupt else usual(e)
    return interrupted


def _flush_output() -> None:
    """Output that cannot be delivered is discarded, or Python would complain of it at exit."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
