"""What the command line must remember about the file that a model was trained on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    """Enough to read a second file as the first was read. Every field suits JSON."""

    target: str
    names: tuple[str, ...] = ()
    """Every column of the file, in order, which gives its width and the target's position."""
    header: bool = True
    na: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None
    weights: str | None = None
    group: str | None = None
    merged_spellings: bool = False
    labels: tuple[str, ...] = ()
    """The classes as the file had them, before any were left out or joined."""
    kept_labels: tuple[str, ...] | None = None
    """The labels whose rows were kept, where the user chose some."""
    positive: str | None = None
    """The label that was set against the rest."""
    first_index: int | None = None
    """The index of the first column, for a LIBSVM file."""
