"""Run cases, and hold their figures against the expected ones."""

import platform
import re
import sys
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from joblib import cpu_count

from benchmarks import data
from benchmarks.case import Case, NotRun
from benchmarks.expected import Expected


@dataclass
class Outcome:
    """The names of the cases."""

    passed: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # With what is wrong.
    not_run: dict[str, str] = field(default_factory=dict)  # With what is lacking.

    def __str__(self) -> str:
        lines = [f"Not run: {name}: {reason}" for name, reason in self.not_run.items()]
        lines += [f"FAILED: {name}: {reason}" for name, reason in self.failed.items()]
        return "\n".join([*lines, f"{len(self.passed)} passed, {len(self.failed)} failed, {len(self.not_run)} not run"])


def run_case(case: Case, expected: Mapping[str, Expected], outcome: Outcome, *, accept: bool) -> None:
    """With `accept`, the figures become the expected ones, unless they break a floor."""
    started, table = time.perf_counter(), expected[case.table]
    try:
        for name in case.data:
            data.folder(name)
        figures = case.measure()
    except NotRun as lack:
        outcome.not_run[case.name] = str(lack)
        return
    except Exception as error:  # The other cases still have something to say.
        traceback.print_exc()
        outcome.failed[case.name] = f"it raised {type(error).__name__}"
        return
    before = table.rows.get(case.row, {})
    shown = (
        f"{column} {value}" + (f" (was {before[column]})" if before.get(column, value) != value else "")
        for column, value in figures.items()
    )
    print(f"{case.name}: {', '.join(shown)}  [{time.perf_counter() - started:.0f} s]", flush=True)
    if faults := table.broken_floors(case.row, figures) + ([] if accept else table.regressions(case.row, figures)):
        outcome.failed[case.name] = "; ".join(faults)
        return
    outcome.passed.append(case.name)
    if accept:
        table.rows[case.row], table.hardware = figures, hardware()


def hardware() -> str:
    about = Path("/proc/cpuinfo")
    processor = re.search(r"model name\s*: (.+)", about.read_text()) if about.exists() else None
    cores, torch = (
        f"{cpu_count()} cores ({processor[1] if processor else platform.machine()})",
        sys.modules.get("torch"),
    )
    return f"one {torch.cuda.get_device_name()} with {cores}" if torch and torch.cuda.is_initialized() else cores
