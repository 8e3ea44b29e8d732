"""When two values are the same level."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


def level_text(value: object) -> str:
    """A value's one spelling: blanks, Unicode form and `3.0` against `3` make no difference."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def loose_text(text: str) -> str:
    """A spelling without its letter case, its letters' width or a trailing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def match_levels(
    texts: Iterable[str], levels: Sequence[str]
) -> tuple[list[int | None], dict[str, str]]:
    """Each text's place among `levels`, and the texts that matched only loosely, with their level.

    A loose match counts only when exactly one level fits.
    """
    exact = {level: place for place, level in enumerate(levels)}
    texts = list(texts)
    places = [exact.get(text) for text in texts]
    respelt: dict[str, str] = {}
    if None in places:
        alike = defaultdict(list)
        for place, level in enumerate(levels):
            alike[loose_text(level)].append(place)
        for index, text in enumerate(texts):
            if places[index] is None and len(fits := alike[loose_text(text)]) == 1:
                places[index], respelt[text] = fits[0], levels[fits[0]]
    return places, respelt
