"""The errors and the warning that logitfold raises."""


class LogitfoldError(ValueError):
    """Bad input. The message names the place, the value and the remedy."""


class LogitfoldTypeError(LogitfoldError, TypeError):
    """Input of a type that cannot be used."""


class ConvergenceError(LogitfoldError):
    """A solver stopped short of the optimum."""


class SeparationError(LogitfoldError):
    """Some columns predict a class perfectly, so no unpenalised fit exists."""

    def __init__(self, message: str, columns: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.columns = columns


class LogitfoldWarning(UserWarning):
    """A note from a call that has no result to carry it."""
