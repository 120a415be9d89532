"""Names and counts as people read them."""

import re
import unicodedata
from collections.abc import Sequence

# What a terminal obeys, and what reorders the text around it.
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def clean_text(text: str) -> str:
    """One spelling for accents, and an escape for bytes of a file name that are not text."""
    return unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())


def printable(text: str) -> str:
    r"""One line that is safe to print.

    >>> print(printable("a\x1b[2J\nZoë.png"))
    a\x1b[2J\nZoë.png
    """
    return CONTROL.sub(lambda mark: mark[0].encode("unicode_escape").decode(), text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def examples(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (", …" if len(names) > 3 else "")
