"""Installed fonts for the characters that Matplotlib's own font lacks, such as Chinese."""

from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_PREFERRED = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "Source Han Sans SC")


def fallback_families(text: str) -> list[str]:
    """The families to try after the usual one."""
    found = (_family_for(letter) for letter in text if not letter.isascii())
    return [family for family in dict.fromkeys(found) if family]


def unprintable(text: str) -> list[str]:
    """The characters that no installed font has."""
    letters = (letter for letter in dict.fromkeys(text) if not letter.isascii())
    return [letter for letter in letters if _family_for(letter) is None]


@cache
def _family_for(letter: str) -> str | None:
    """A family that has this character: empty if the usual font does, and None if none does."""
    if _has(font_manager.findfont(font_manager.FontProperties()), letter):
        return ""
    fonts = sorted(
        font_manager.fontManager.ttflist,
        key=lambda font: (font.name not in _PREFERRED, "Sans" not in font.name, font.name),
    )
    # The last-resort font claims every character, and draws a box for each.
    usable = (font for font in fonts if font.style == "normal" and "Last Resort" not in font.name)
    return next((font.name for font in usable if _has(font.fname, letter)), None)


def _has(file: str, letter: str) -> bool:
    try:
        return bool(FT2Font(file).get_char_index(ord(letter)))
    except OSError:  # Matplotlib's list may still name a font that was removed
        return False
