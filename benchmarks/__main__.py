"""Measure the cases, and fail if a figure is worse than expected."""

import argparse
import logging
import sys

from benchmarks.case import Tier
from benchmarks.cases import CASES
from benchmarks.expected import FILE, read_expected, write_expected
from benchmarks.scoreboard import Outcome, run_case
from benchmarks.tables import PAGES, listing, named, with_tables


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a case or a table; * stands for any letters")
    parser.add_argument("--tier", choices=[tier.name.lower() for tier in Tier], help="default, unless cases are named")
    parser.add_argument("--accept", action="store_true", help="expect these figures, and write them into the docs")
    parser.add_argument("--list", action="store_true", help="show the cases with their tiers and data")
    asked = parser.parse_args()
    if unknown := [name for name in asked.names if not named(CASES, name)]:
        parser.error(f"there is no case or table {unknown[0]}; --list shows them")
    tier = Tier[asked.tier.upper()] if asked.tier else Tier.FULL if asked.names or asked.list else Tier.DEFAULT
    chosen = {case: None for name in asked.names or "*" for case in named(CASES, name) if case.tier <= tier}
    if not chosen:
        parser.error("none of those cases is in this tier")
    if asked.list:
        print(listing(list(chosen)))
        return 0

    logging.disable(logging.WARNING)  # Skipped pages are among the figures.
    expected, outcome = read_expected(FILE), Outcome()
    for case in chosen:
        run_case(case, expected, outcome, accept=asked.accept)
        if asked.accept:  # After each, so that a stopped run keeps what it has measured.
            write_expected(FILE, expected)
            for page in PAGES:
                page.write_text(with_tables(page.read_text(encoding="utf-8"), CASES, expected), encoding="utf-8")
    print(f"\n{outcome}")
    return bool(outcome.failed)


if __name__ == "__main__":
    sys.exit(main())
