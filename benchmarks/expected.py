"""The expected figures with their tolerances, and how a run's figures stand against them."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from benchmarks.case import Figures

FILE = Path(__file__).with_name("expected.yaml")
HEADER = """\
# For each table: how far a figure may fall or rise before its case fails, and the floors that no run may pass.
# Those are set by hand. A figure without a tolerance is only shown. `make bench ACCEPT=1` writes the rest.
"""


@dataclass
class Expected:
    """Of one table."""

    may_fall: dict[str, float] = field(default_factory=dict)
    may_rise: dict[str, float] = field(default_factory=dict)
    floors: dict[str, dict[str, float]] = field(default_factory=dict)  # By row, and then by column.
    hardware: str = ""
    rows: dict[str, Figures] = field(default_factory=dict)

    def regressions(self, row: str, figures: Figures) -> list[str]:
        """What is worse than expected, in words."""
        if row not in self.rows:
            return ["it has no expected figures"]
        return self._worse(figures, self.rows[row], self.may_fall | self.may_rise, "expected")

    def broken_floors(self, row: str, figures: Figures) -> list[str]:
        floors = self.floors.get(row, {})
        return self._worse(figures, floors, dict.fromkeys(floors, 0), "floor")

    def _worse(self, figures: Figures, marks: Figures, tolerances: dict[str, float], word: str) -> list[str]:
        def holds(column: str) -> bool:
            loss = (marks[column] - figures[column]) * (-1 if column in self.may_rise else 1)
            return round(loss, 9) <= tolerances[column]  # NaN does not hold.

        checked = (column for column in marks if column in tolerances)
        return [
            f"{column} is {figures.get(column, 'missing')} ({word} {marks[column]})"
            for column in checked
            if column not in figures or not holds(column)
        ]


def read_expected(file: Path) -> dict[str, Expected]:
    return {table: Expected(**fields) for table, fields in yaml.safe_load(file.read_bytes()).items()}


def write_expected(file: Path, tables: dict[str, Expected]) -> None:
    plain = {table: {key: value for key, value in vars(own).items() if value} for table, own in tables.items()}
    text = yaml.safe_dump(plain, sort_keys=False, default_flow_style=None, allow_unicode=True, width=1000)
    file.write_text(HEADER + text, encoding="utf-8")
