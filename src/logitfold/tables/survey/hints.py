"""Notes on columns that may not be what they seem: codes, gap codes and variant spellings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from logitfold.notes import Note, listed
from logitfold.tables.files.cells import GAP_WORDS
from logitfold.tables.files.records import shortened
from logitfold.tables.levels import level_text, loose_text
from logitfold.tables.survey.roles import is_named_like_identifier, is_whole, spread

_MOST_CODES = 8
_CODE_NAME = re.compile(r"(?i)(code|type|category|zip|region|postal)$")
_NINES = re.compile(r"-?(9{2,}|9{2,}[78]|9{2,}\.9+)")


def column_hints(numbers: Sequence[pl.Series], categories: Sequence[pl.Series]) -> Iterator[Note]:
    """At most one note of each kind, however many columns it concerns."""
    subjects = [
        column.name
        for column in (*numbers, *categories)
        if is_named_like_identifier(column.name) and spread(column).n_unique() > _MOST_CODES
    ]
    if subjects:
        message = (
            f"{listed(subjects, 3)} may identify subjects with several rows each. If so, pass "
            "--group, so that a subject is never on both sides of a split."
        )
        yield Note("repeated-identifier", message, tuple(subjects))
    if codes := [column.name for column in numbers if _looks_like_codes(column)]:
        message = f"{listed(codes, 4)} may hold codes, not quantities. If so, pass --categorical."
        yield Note("looks-like-codes", message, tuple(codes))
    found = {column.name: code for column in numbers if (code := _gap_code(column))}
    if found:
        code = next(iter(found.values()))
        cases = ", ".join(f'{code} in "{name}"' for name, code in list(found.items())[:3])
        more = f" and {len(found) - 3:,} more" if len(found) > 3 else ""
        message = (
            f"Far from the other values: {cases}{more}. If that means missing in every "
            f"column, pass --na={code}."
        )
        yield Note("gap-code", message, tuple(found))


def _looks_like_codes(column: pl.Series) -> bool:
    """A few whole numbers from 1 up. Counts, which are quantities, nearly always include 0."""
    if not is_whole(column):
        return False
    values = spread(column).drop_nulls()
    distinct = values.n_unique()
    if distinct < 3:
        return False
    few = distinct <= min(_MOST_CODES, len(values) / 5) and (values >= 1).all()
    return bool(few or _CODE_NAME.search(column.name))


def _gap_code(column: pl.Series) -> str | None:
    """An extreme such as -999 that stands well apart from all the other values."""
    for extreme in (column.min(), column.max()):
        text = level_text(extreme)
        nines = _NINES.fullmatch(text) is not None
        if not nines and text not in ("0", "-1", "-9"):
            continue
        values = (column if nines else spread(column)).drop_nulls()
        rest = values.filter(values != extreme).cast(pl.Float64).to_numpy()
        if not len(rest):
            continue
        code, low, high = float(text), rest.min(), rest.max()
        distance = max(low - code, code - high)
        if nines and (distance > high - low or code < 0 <= low):
            return text
        repeated = len(values) - len(rest) > 1 and distance > 0.25 * (high - low)
        if repeated and code < low and low >= 0 and len(set(rest[:1000])) > 10:
            return text
    return None


def variant_spellings(column: pl.Series) -> dict[str, str]:
    """Each spelling that differs only by case or a full stop from a commoner one, and that one."""
    levels = column.drop_nulls().unique().to_list()
    if len({loose_text(level_text(level)) for level in levels}) == len(levels):
        return {}
    counts = column.drop_nulls().alias("level").value_counts()
    alike = defaultdict(list)
    for level in counts.sort("count", "level", descending=[True, False])["level"]:
        alike[loose_text(level_text(level))].append(level)
    return {
        level: usual
        for usual, *others in alike.values()
        for level in others
        if level_text(level) != level_text(usual)
    }


def spelling_note(variants: dict[str, dict[str, str]], merged: bool) -> Note:
    name, spellings = next(iter(variants.items()))
    rare, usual = (shortened(text, 20) for text in next(iter(spellings.items())))
    others = sum(map(len, variants.values())) - 1
    pair = f'"{usual}" and "{rare}" in "{name}"' + (f" (and {others:,} more)" if others else "")
    if merged:
        return Note("merged-spellings", f"Merged {pair}.", tuple(variants))
    message = f"{pair} are separate levels. If they mean the same, pass --merge-spellings."
    return Note("similar-spellings", message, tuple(variants))


def target_hints(target: pl.Series) -> Iterator[Note]:
    if target.dtype != pl.String:
        return
    odd = sorted(word for word in target.unique().drop_nulls() if word.lower() in GAP_WORDS)
    if odd := [word for word in odd if word.lower() not in ("none", "nil", "-")]:
        message = (
            f'{listed(odd)} in "{target.name}" counts as a class. If it means missing, empty those '
            "cells or name the real classes with --classes."
        )
        yield Note("gap-word-class", message, (target.name,))
