"""What only a process of its own can show, and the progress bar."""

import io
import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numba
import numpy as np
import polars as pl
import pytest

import logitfold as lf
from logitfold.cli import console
from logitfold.progress import tell

PROGRAM = [sys.executable, "-m", "logitfold"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
needs_posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and pipes")


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], **PIPES)
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout


def test_help_loads_no_numerical_library():
    modules, text = imported_by("evaluate", "--help")
    assert "--target" in text
    assert "typer" in modules
    assert not modules & {"numpy", "polars", "numba", "rich"}


def test_evaluate_prints_only_json_and_loads_only_what_it_uses(cli):
    expected = cli("evaluate example:wine --json").json
    modules, text = imported_by("evaluate", "example:wine", "--json")
    assert json.loads(text) == expected
    assert not modules & {"sklearn", "pandas", "matplotlib", "dask", "scipy.stats"}


@pytest.mark.parametrize(
    "fit", ["patients.csv -t ill", "patients.csv -t ill --trainer online", "example:wine"]
)
def test_a_small_file_is_scored_without_the_compiler_and_alike(cli, patients, fit):
    cli(f"fit {fit} -o model.json")
    command = ["predict", "model.json", fit.split()[0]]
    modules, text = imported_by(*command)
    assert not modules & {"numba", "scipy.linalg"}
    model = lf.load("model.json")
    expected = model.predict_proba(lf.read_table(command[-1]))
    assert np.abs(pl.read_csv(text.encode())[:, 1:].to_numpy() - expected).max() < 1e-13


@needs_posix
def test_a_closed_pipe_is_quiet(cli, patients):
    cli("fit patients.csv -t ill -o model.json")
    cli("predict model.json patients.csv")
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PROGRAM, "predict", "model.json", "patients.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@needs_posix
def test_ctrl_c_ends_the_work_with_130_and_leaves_no_file(cli, patients):
    os.mkfifo("arriving.csv")
    options = "fit arriving.csv -t ill --trainer online --epochs 999999999 -o model.json"
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # background jobs ignore it
    with subprocess.Popen([*PROGRAM, *options.split()], preexec_fn=heeding, **PIPES) as process:
        try:
            Path("arriving.csv").write_text(patients.write_csv())  # waits until it is being read
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, out) == (130, "")
    assert "Traceback" not in err
    assert sorted(os.listdir()) == ["arriving.csv", "patients.csv"]


def test_compiling_is_announced_once(capsys):
    first, second = numba.njit(lambda x: x + 1), numba.njit(lambda x: x - 1)
    with console.announcing_compilation():
        first(second(1))
    assert capsys.readouterr().err.count("Compiling") == 1
    with console.announcing_compilation():
        first(second(1))
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("is_terminal", "quiet_seconds", "drawn"),
    [(True, 0, True), (True, 600, False), (False, 0, False)],
)
def test_progress_shows_only_on_a_terminal_and_for_long_work(
    monkeypatch, is_terminal, quiet_seconds, drawn
):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(console, "_QUIET_SECONDS", quiet_seconds)
    with console.showing_progress():
        tell("Folds", 5, 10)
    text = screen.getvalue()
    assert ("Folds [###" in text and "50%" in text) if drawn else not text
    assert not text.rstrip("\r").rpartition("\r")[2].strip()  # it is wiped at the end
