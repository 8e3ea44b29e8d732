"""The command line: arguments to calls. Each command imports only what it uses."""

from logitfold.cli.process import main

__all__ = ["main"]
