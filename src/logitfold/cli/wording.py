"""The library's messages name Python arguments. Here they become the options that match."""

import re

_SAME_NAME = (
    "C batch_size categorical class_weight cv draws epochs errors intervals l1_ratio level method "
    "missing order positive reference_class reference schedule standardize step threshold"
)
_OPTIONS = {name: "--" + name.replace("_", "-") for name in _SAME_NAME.split()} | {
    "fit_intercept": "--intercept",
    "groups": "--group",
    "n_jobs": "--jobs",
    "random_state": "--seed",
    "sample_weight": "--weights",
}
_PHRASES = {
    "Name that class with positive": "Name that class with --positive",
    "The trainer must": "--trainer must",
    "Give C a finite value, or use odds_ratios": "Give --C a finite value, or use logitfold odds",
    "or solve exactly with LogitClassifier": "or solve exactly, with no --trainer",
    "infinity for no penalty": "inf for no penalty",
    "or give them one group": "or give them one group with --group",
}

_NAME = "|".join(_OPTIONS)
# Quoted text is the user's own, so it is matched first and left as it is.
_PYTHON = re.compile(
    rf'"[^"\n]*"|(?<![\w./-])(?P<keyword>{_NAME})=(?P<value>"\w+"|[\w.]*\w)'
    rf"|`(?P<marked>{_NAME})`|^(?P<subject>{_NAME})(?= (?:must|is|asks|names|holds) )"
    rf"|(?<![\w./-])(?P<compound>{'|'.join(name for name in _OPTIONS if '_' in name)})(?![\w/])"
    rf"|(?P<phrase>{'|'.join(_PHRASES)})"
)
# A message that gave both spellings now gives one of them twice.
_TWICE = re.compile(r"(--[\w-]+(?: \w+)?)(?:, or \1\b| \(\1\))")


def in_options(message: str) -> str:
    """`missing="zero"` as `--missing zero`, and so on."""
    return _TWICE.sub(r"\1", _PYTHON.sub(_reworded, message))


def _reworded(match: re.Match[str]) -> str:
    if match["phrase"]:
        return _PHRASES[match["phrase"]]
    if name := match["marked"] or match["subject"] or match["compound"]:
        return _OPTIONS[name]
    if not match["keyword"]:
        return match[0]
    option, value = _OPTIONS[match["keyword"]], match["value"].strip('"')
    switches = {"True": option, "False": option.replace("--", "--no-")}
    return switches.get(value, f"{option} {value.removeprefix('numpy.')}")
