"""The tables of the docs, written from the expected figures.

A page marks a table's place with `<!-- scoreboard: NAME … -->` and `<!-- end -->`. The names are those of cases or of
tables, as on the command line. After a `|` they may be followed by the columns to show, with `;` between them.
"""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from benchmarks.case import ROOT, Case, Tier
from benchmarks.expected import Expected

PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md")
PLACE = re.compile(r"(<!-- scoreboard: (?P<names>[^|>]+?)(?: \| (?P<columns>[^>]+?))? -->\n).*?(<!-- end -->)", re.S)
PART = "-part"  # Ends the name of a case that only stands in for a longer one.


def named(cases: Sequence[Case], name: str) -> list[Case]:
    """The cases with this name or of this table. `*` stands for any letters."""
    return [case for case in cases if fnmatchcase(case.name, name) or case.table == name]


def with_tables(text: str, cases: Sequence[Case], expected: Mapping[str, Expected]) -> str:
    def filled(place: re.Match) -> str:
        names = place["names"].split()
        shown = [case for name in names for case in named(cases, name) if not case.name.endswith(PART)]
        shown = [case for case in shown if case.row in expected[case.table].rows]
        if not shown:
            return f'{place[1]}**Not run.** `make bench CASES="{" ".join(names)}"` measures this.\n{place[4]}'
        if place["columns"]:
            return place[1] + _table(shown, expected, place["columns"].split("; ")) + place[4]
        columns = {column: None for case in shown for column in expected[case.table].rows[case.row]}
        return place[1] + _table(shown, expected, list(columns)) + _caption(shown, expected, names) + place[4]

    return PLACE.sub(filled, text)


def _table(cases: Sequence[Case], expected: Mapping[str, Expected], columns: Sequence[str]) -> str:
    cells = [_aligned([expected[case.table].rows[case.row].get(column, "") for case in cases]) for column in columns]
    rows = [["", *columns], ["---"] * (len(columns) + 1), *zip((case.title for case in cases), *cells, strict=True)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _aligned(column: Sequence[float | str]) -> list[str]:
    """All with as many decimals as the finest."""
    decimals = max((len(str(cell).partition(".")[2]) for cell in column if isinstance(cell, float)), default=0)
    return [f"{cell:.{decimals}f}" if isinstance(cell, float) else str(cell) for cell in column]


def _caption(cases: Sequence[Case], expected: Mapping[str, Expected], names: Sequence[str]) -> str:
    hardware = " and ".join({expected[case.table].hardware: None for case in cases})
    return f'\n`make bench CASES="{" ".join(names)}"`, on {hardware}.\n'


def listing(cases: Sequence[Case]) -> str:
    width = max(len(case.name) for case in cases)
    return "\n".join(f"{case.name:{width}}  {Tier(case.tier).name.lower():7}  {', '.join(case.data)}" for case in cases)
