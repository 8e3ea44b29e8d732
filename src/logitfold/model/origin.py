"""What the command line must remember about the file that a model was trained on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    target: str
