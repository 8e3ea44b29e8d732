"""The manual's examples run, and its links lead somewhere.

A page's `python` blocks and the `logitfold` lines of its `sh` blocks run in order, in one namespace
and one empty folder. A `py` block is only shown.
"""

import os
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

import logitfold as lf
from logitfold.cli.app import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
FILE = re.compile(r"[^-].*(\.[a-z][a-z-]*|/)|a1a|heart_scale")
OUTPUT = ("-o", "--output")
NEEDS_MORE_THAN_FILES = {"|", "<", ">", "&&", "-", "--scheduler"}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(block):
    """The arguments of each `logitfold` line that can run with no shell and no cluster."""
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("logitfold "):
            words = shlex.split(line, comments=True)[1:]
            if not NEEDS_MORE_THAN_FILES.intersection(word.split("=")[0] for word in words):
                yield words


def absent_inputs(words):
    inputs = [word for before, word in pairwise(words) if before not in OUTPUT]
    return [word for word in inputs if FILE.fullmatch(word) and not Path(word).exists()]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.fixture
def public_files(request):
    """The public tables by name. Without them, a page's other examples still run."""
    try:
        return {file.name: file for file in request.getfixturevalue("data").iterdir()}
    except pytest.skip.Exception:
        return {}


@pytest.fixture
def check_command(public_files, capfd):
    def check(words):
        for name in public_files.keys() & absent_inputs(words):
            shutil.copyfile(public_files[name], name)
        absent = absent_inputs(words)
        capfd.readouterr()
        status, complaint = run(words), capfd.readouterr().err
        # A command about the reader's own file must parse, and get as far as looking for it.
        is_looking = status == 2 and any(name.rstrip("/") in complaint for name in absent)
        assert status == 0 or is_looking, f"logitfold {shlex.join(words)}\n{complaint}"
        for option, name in pairwise(words):
            if is_looking and option in OUTPUT:  # later commands must not meet an earlier file
                Path(name).unlink(missing_ok=True)

    return check


@every_page
@pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")
def test_examples_run(page, check_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLARS_MAX_THREADS", os.environ.get("POLARS_MAX_THREADS", "2"))
    text, namespace = page.read_text("utf-8"), {"__name__": "example"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            above = "\n" * text.count("\n", 0, block.start(2))  # tracebacks give the page's lines
            exec(compile(above + code, page, "exec"), namespace)
        elif language == "sh":
            for words in commands(code):
                check_command(words)


@every_page
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_reference_has_every_public_name():
    reference = prose(ROOT / "docs" / "python.md")
    assert [name for name in lf.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_the_reference_has_every_note_code():
    source = "".join(file.read_text("utf-8") for file in Path(lf.__file__).parent.rglob("*.py"))
    codes = set(re.findall(r'\bNote\(\s*"([a-z-]+)"', source))
    reference = prose(ROOT / "docs" / "python.md")
    assert "unlabelled" in codes
    assert sorted(code for code in codes if f"`{code}`" not in reference) == []
