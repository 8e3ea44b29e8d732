"""From the model's options to `Settings`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from logitfold.cli.options import ModelOptions
from logitfold.errors import LogitfoldError
from logitfold.model.gradient.recipes import recipe
from logitfold.model.settings import Settings, require

DEFAULT_MODEL = "default model"

_STEP_OPTIONS = ("epochs", "step", "schedule", "order", "batch_size")


def chosen_models(options: ModelOptions) -> dict[str, Settings]:
    """The models that the options ask for, by name: one, or one for each number of epochs."""
    given: dict[str, Any] = {
        "C": _word_or(float, options.C, "auto", "--C", "a positive number, inf or auto"),
        "l1_ratio": options.l1_ratio,
        "standardize": options.standardize,
        "fit_intercept": options.intercept,
        "missing": options.missing,
        "class_weight": _class_weight(options.class_weight),
        "random_state": options.seed,
        "step": options.step,
        "schedule": options.schedule,
        "order": options.order,
        "batch_size": _word_or(int, options.batch_size, "all", "--batch-size", "a count, or all"),
    }
    given = {name: value for name, value in given.items() if value is not None}
    if options.trainer is None:
        if strays := [name for name in _STEP_OPTIONS if getattr(options, name) is not None]:
            raise LogitfoldError(
                f"--{strays[0].replace('_', '-')} is for training by gradient steps, and the usual "
                "fit is exact. Add --trainer gradient, or a textbook's trainer such as annealed."
            )
        return {"model": Settings(**given)}
    counts = [
        _word_or(int, text, None, "--epochs", "one or more whole numbers")
        for text in ([None] if options.epochs is None else options.epochs.split(","))
    ]
    return {
        options.trainer if len(counts) == 1 else f"{count} epochs": recipe(
            options.trainer, **given, **({} if count is None else {"epochs": count})
        )
        for count in counts
    }


def one_model(options: ModelOptions) -> Settings:
    first, *others = chosen_models(options).values()
    require(not others, "--epochs", options.epochs, "one number for this command")
    return first


def models_to_compare(options: ModelOptions) -> dict[str, Settings]:
    """A textbook's trainer is there to be learnt from, so the default model stands beside it."""
    models = chosen_models(options)
    if is_teaching(options):
        weights = next(iter(models.values())).class_weight
        models[DEFAULT_MODEL] = replace(Settings(), class_weight=weights, random_state=options.seed)
    return models


def is_teaching(options: ModelOptions) -> bool:
    return options.trainer not in (None, "gradient")


def checked_threshold(threshold: float | None, classes: int) -> float:
    if threshold is None:
        return 0.5
    require(0 < threshold < 1, "--threshold", threshold, "a probability between 0 and 1")
    if classes > 2:
        raise LogitfoldError(
            f"--threshold needs two classes, and there are {classes:,}. Train with --positive, "
            "which sets one class against the rest."
        )
    return threshold


def _word_or[T](
    convert: Callable[[str], T], text: str | None, word: str | None, option: str, rule: str
) -> T | str | None:
    if text is None or text.lower() == word:
        return text and word
    try:
        return convert(text)
    except ValueError:
        raise LogitfoldError(f'{option} must be {rule}, but it is "{text}".') from None


def _class_weight(text: str | None) -> dict[str, float] | str | None:
    if text is None or text == "balanced":
        return text
    weights = {}
    for pair in text.split(","):
        label, _, number = pair.rpartition("=")
        weight = _word_or(float, number, None, "--class-weight", "balanced, or such as yes=5,no=1")
        valid = label and isinstance(weight, float) and 0 < weight < float("inf")
        require(valid, "--class-weight", pair, "a class, = and a positive number")
        weights[label] = float(number)
    return weights
