"""A path, a gzip file or standard input to bytes, and those bytes to UTF-8 text."""

import codecs
import gzip
import os
import re
import sys
import zlib
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from logitfold.errors import LogitfoldError, LogitfoldTypeError

type PathLike = str | os.PathLike[str]

_HEAD_BYTES = 1 << 16
_HEAD_LINES = 20
_GZIP = b"\x1f\x8b"
_SIGNATURES = {b"PAR1": "Parquet", b"PK\x03\x04": "Excel", b"\xd0\xcf\x11\xe0": "Excel"}
_ARFF = re.compile(rb"(?:\s|%[^\n]*\n)*+@relation\b", re.IGNORECASE)
_LIBSVM_LINE = re.compile(rb"\s*(?:[^\s:,;]+)?(?:(?:^|\s+)(?:qid|\d+):[^\s:,;]+)*\s*")
_LIBSVM_PAIR = re.compile(rb"\s[1-9]\d*:[-+.\d]")


@dataclass(frozen=True, repr=False)
class Source:
    """A file's content. Text formats hold UTF-8 with no byte-order mark."""

    name: str
    data: bytes
    format: str
    compressed: bool = False
    complete: bool = True
    rewritten: bool = False  # its encoding, line ends or quotes differ from the file's

    def head(self) -> Source:
        """The first lines: enough to find the layout, even of a very wide file."""
        end = 0
        for _ in range(_HEAD_LINES):
            end = self.data.find(b"\n", end) + 1 or len(self.data)
        end = self.data.find(b"\n", max(end - 1, _HEAD_BYTES)) + 1 or len(self.data)
        return replace(self, data=self.data[:end], complete=self.complete and end == len(self.data))

    def lines(self) -> list[str]:
        """The text, split at line ends of any kind."""
        text = _decode(self.name, self.data, None, self.complete)
        return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def load_source(path: PathLike | Source, encoding: str | None = None, most: int = -1) -> Source:
    """Read a file, or its first `most` bytes, and tell its format from its content."""
    if isinstance(path, Source):
        return path
    if not isinstance(path, str | os.PathLike):
        raise LogitfoldTypeError(f"Expected the path of a file, not a {type(path).__name__}.")
    name = "standard input" if path == "-" else os.fspath(path)
    data, compressed = _read(path, name, most)
    complete = len(data) != most
    if binary := _SIGNATURES.get(data[:4]):
        return Source(name, data, binary, compressed, complete)
    if encoding is not None:
        data = _decode(name, data, encoding, complete).encode(errors="replace")
    data = original = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in data and re.search(rb"\r(?!\n|$)", data[: 16 * _HEAD_BYTES]):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    if data.startswith(b'"') and b"\\" in data and re.search(rb'\\"\w', data):
        data = data.replace(b'\\"', b'""')  # as R's write.table escapes a quote
    rewritten = encoding is not None or data is not original
    if not complete:
        data = data[: data.rfind(b"\n") + 1]
    source = Source(name, data, "delimited", compressed, complete, rewritten)
    return replace(source, format=_text_format(source.head()))


def _read(path: PathLike, name: str, most: int) -> tuple[bytes, bool]:
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if most >= 0 and stream.peek(2).startswith(_GZIP):
                return gzip.GzipFile(fileobj=stream).read(most), True
            data = stream.read(most)
        return (gzip.decompress(data), True) if data.startswith(_GZIP) else (data, False)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise LogitfoldError(f"{name} is a damaged gzip file ({error}). Copy it again.") from error
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise LogitfoldError(f"Cannot read {name}: {reason}. Check the path.") from error


def _decode(name: str, data: bytes, encoding: str | None, complete: bool) -> str:
    try:
        "a".encode(encoding or "utf-8")  # refuses codecs, such as hex, that are not for text
        return codecs.getincrementaldecoder(encoding or "utf-8")().decode(data, final=complete)
    except LookupError:
        raise LogitfoldError(
            f'--encoding "{encoding}" is not a known text encoding. Try cp1252, utf-16 or gb18030.'
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise LogitfoldError(
            f"{name}, line {line}: the text is not {encoding or 'UTF-8'}.\n"
            "Save the file as UTF-8, or name its encoding: --encoding cp1252 (Western Windows), "
            'utf-16 (Excel\'s "Unicode Text"), gb18030 (Chinese) and so on.'
        ) from None


def _text_format(head: Source) -> str:
    head.lines()
    if b"\0" in head.data:
        raise LogitfoldError(
            f"{head.name} holds zero bytes, so it is not UTF-8 text. If it is UTF-16, pass "
            "--encoding utf-16-le; otherwise save it as CSV, Excel or Parquet."
        )
    if _ARFF.match(head.data):
        return "ARFF"
    if re.match(rb'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html|table)', head.data, re.IGNORECASE):
        raise LogitfoldError(f"{head.name} is JSON or markup. Save it as CSV, Excel or Parquet.")
    return "LIBSVM" if _is_libsvm(head.data) else "delimited"


def _is_libsvm(head: bytes) -> bool:
    """Most lines are a label and index:value pairs; a bad line is for the reader to name."""
    lines = [line.partition(b"#")[0][:2000] for line in head.split(b"\n", 50)[:50]]
    lines = [line if len(line) < 2000 else line.rpartition(b" ")[0] for line in lines]
    lines = [line for line in lines if line.strip()]
    fitting = [line for line in lines if _LIBSVM_LINE.fullmatch(line)]
    paired = any(_LIBSVM_PAIR.search(line) for line in fitting)
    headed = bool(lines) and len(lines[0].split()) > 1 and b":" not in lines[0]
    return paired and not headed and 2 * len(fitting) >= len(lines)
