"""Atomic writing, so that a failure leaves an existing file as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from logitfold.errors import LogitfoldError, LogitfoldTypeError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds."""
    if not isinstance(path, str | os.PathLike):
        raise LogitfoldTypeError(f"Expected the path of a file to write, not {path!r}.")
    target = Path(path).resolve()
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not an ordinary file")
        with TemporaryDirectory(prefix=".logitfold-", dir=target.parent) as folder:
            scratch = Path(folder, target.name)
            yield scratch
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
    except OSError as error:
        reason = error.strerror or error
        raise LogitfoldError(f"Cannot write {path}: {reason}. Choose another path.") from error
