"""Names and counts as people read them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# What a terminal obeys, what reorders the text around it, and what XML cannot hold.
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
# Letters that Unicode does not take apart.
UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001


def clean_text(text: str) -> str:
    """One spelling for accents, and an escape for bytes of a file name that are not text."""
    return unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())


def printable(text: str) -> str:
    r"""One line that is safe to print.

    >>> print(printable("a\x1b[2J\nZoë.png"))
    a\x1b[2J\nZoë.png
    """
    return CONTROL.sub(
        lambda mark: mark[0].encode("unicode_escape").decode(), text.encode(errors="backslashreplace").decode()
    )


@lru_cache(2**17)
def searchable(text: str) -> str:
    """Without case, accents or punctuation.

    >>> searchable("Smith-Lesouëf_16, Sørø")
    'smith lesouef 16 soro'
    """
    letters = (letter for letter in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(letter))
    return re.sub(r"[\W_]+", " ", "".join(letters).translate(UNACCENTED))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def examples(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (", …" if len(names) > 3 else "")


def percent(probability: float) -> str:
    """Never 0% or 100%, which no evidence here supports.

    >>> [percent(own) for own in (0.5, 1)]
    ['50%', '99%']
    """
    return f"{min(max(probability, 0.01), 0.99):.0%}"


def natural_key(name: str) -> list[list[str | int]]:
    """Numbers count by their value.

    >>> sorted(["f10r.jpg", "F2v.jpg", "f2r.jpg", "f2r-bis.jpg"], key=natural_key)
    ['f2r.jpg', 'f2r-bis.jpg', 'F2v.jpg', 'f10r.jpg']
    """
    parts = re.sub(r"\.[a-z]\w{1,3}(?=#|$)", "", name.casefold()).split("/")
    return [
        [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"([0-9]{1,99})", part))] for part in parts
    ]


def is_address(data: object) -> bool:
    return isinstance(data, str) and data.lower().startswith(("http://", "https://"))
