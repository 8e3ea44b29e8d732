"""What a single cell of text looks like: a gap, a number, a date or a word.

The patterns suit both Python's `re`, used on a sample, and Polars, used on whole columns.
"""

import re

# Gaps in every column.
GAPS = ("", "?", "<NA>", "#N/A", "\\N")

# Gaps among numbers, dates and truth values, in lower case. In a text column they are levels.
GAP_WORDS = (
    *("na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "(null)", "none", "nil"),
    *(".", "..", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
    *("#na", "#nv", "#n/d", "#n/b", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)

BLANK_BYTES = (b" ", b"\t", b"\n", b"\xc2", b"\xe2", b"\xe3")  # how each blank starts in UTF-8
MINUS = "\N{MINUS SIGN}"
CURRENCY = r"(?:R?\$|[€£¥₹])"
SPACING = "[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
LEADING_ZERO = r"^0[0-9]+$"
DATE = (
    r"(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
    r"|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
    r"|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ](?:[0-9]{4}|[0-9]{2})"
    r"|[A-Za-z]{3,9} [0-9]{1,2},? [0-9]{4})"
    r"(?:,?[ T][0-9]{1,2}:[0-9]{2}.*)?"
)


def number_pattern(decimal: str) -> str:
    """A number as people write it, with thousands marks, a currency or a percent sign."""
    mark, thousands = re.escape(decimal), "," if decimal == "." else r"\."
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{thousands}|{SPACING})[0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    digits = rf"(?:(?:{grouped}|{lakhs}|[0-9]+)(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    sign = rf"[-+{MINUS}]?"
    amount = rf"(?:{CURRENCY}\s?{sign})?{digits}(?:\s?(?:%|{CURRENCY}))?"
    return rf"(?:{sign}{amount}|\({amount}\)|{amount}-)"


NUMBERS = {decimal: re.compile(number_pattern(decimal)) for decimal in ".,"}
_VALUE = re.compile(rf"{number_pattern('.')}|{number_pattern(',')}|{DATE}|(?i:true|false|-?inf)")


def is_gap(cell: str) -> bool:
    return cell in GAPS or cell.lower() in GAP_WORDS


def is_value(cell: str) -> bool:
    """A number, a date or a truth value: something that a column's name seldom is."""
    return _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not (is_gap(cell) or is_value(cell))


def is_rule(cells: list[str]) -> bool:
    """A line drawn under a header, such as `----+----`."""
    text = "".join(cells)
    return "---" in text.replace("=", "-") and not text.strip("-=+:| ")
