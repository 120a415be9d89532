"""Match the names of pages from two lists, which may differ in folders, suffix and letter case."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from writer_features.errors import DataError
from writer_features.pages.reading import SUFFIXES
from writer_features.text import clean_text


class NameIndex:
    """The entries of a file, by every spelling of their names."""

    def __init__(self, names: Sequence[str], origin: object) -> None:
        self.names, self.origin, self.rows = names, origin, dict[object, list[int]]()
        for row, name in enumerate(names):
            for key in _spellings(name):
                self.rows.setdefault(key, []).append(row)

    def candidates(self, name: str) -> list[int]:
        """The rows that share the closest spelling."""
        return next((self.rows[key] for key in _spellings(name) if key in self.rows), [])

    def nested(self, name: str) -> list[int]:
        """Those of the candidates that name no other folder: one of the two names ends with the other."""
        whole = _parts(name)
        others = {row: _parts(self.names[row]) for row in self.candidates(name)}
        return [row for row, parts in others.items() if parts[-len(whole) :] == whole[-len(parts) :]]

    def refuse(self, name: str, found: Sequence[int]) -> DataError:
        return DataError(f"{self.origin} has {'more than one' if found else 'no'} entry for {name}.")


def _spellings(name: str) -> list[object]:
    """From the exact name to the bare file name, with ever fewer of its folders."""
    parts = _parts(name)
    return list(dict.fromkeys([name, clean_text(unquote(name)), *(parts[start:] for start in range(len(parts)))]))


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(clean_text(unquote(name)).replace("\\", "/").casefold())  # As `contest_names` escapes it.
    return (path.with_suffix("") if path.suffix in SUFFIXES else path).parts
