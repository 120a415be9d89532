"""What all stages of one command share: the workers, the cache, and what there is to tell the user."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from writer_features.errors import PageError
from writer_features.pages.page import Page
from writer_features.stages import workers
from writer_features.stages.cache import Cache, file_digest

log = logging.getLogger(__name__)

Output = TypeVar("Output")
FEW_PAGES = 3  # No more than these are done sooner than a worker starts.


@dataclass
class Run:
    cache: Cache
    jobs: int = field(default_factory=cpu_count)
    fail_fast: bool = False
    scheduler: str | None = None
    weights: Sequence[Path] = ()  # Files that a cluster's workers need besides the pages.
    quiet: bool = False  # About skipped pages.
    skipped: dict[str, str] = field(default_factory=dict)  # The reason, by page name.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def width(self) -> int:
        """How many pages are worked on at once."""
        return workers.cluster_size(self.scheduler) if self.scheduler else self.jobs

    def note(self, message: str, *, warning: bool = False) -> None:
        """Tell the user now, and again in the results."""
        if message not in self.notes:
            self.notes.append(message)
            log.log(logging.WARNING if warning else logging.INFO, "%s", message)

    def skip(self, page: Page, error: PageError) -> None:
        if self.fail_fast:
            raise PageError(f"{page.name}: {error}") from error
        if page.name not in self.skipped and not self.quiet:
            self.skipped[page.name] = str(error)
            log.warning("Skipped %s: %s", page.name, error)

    def for_derived_pages(self) -> "Run":
        """For halves and altered copies, whose failure is no fault of the user's page."""
        return replace(self, fail_fast=False, quiet=True, skipped={}, notes=[])

    def map_pages(
        self, work: Callable[..., Output], tasks: Sequence[tuple[Any, ...]], label: str
    ) -> Iterator[Output | None]:
        """`work(page, *rest)` for each task, in order. A page that fails is skipped, and gives None."""
        if not tasks:
            return
        console = Console(stderr=True)
        shown = console.is_terminal and log.isEnabledFor(logging.INFO)
        outcomes = track(
            self._outcomes(work, tasks), label, len(tasks), console=console, transient=True, disable=not shown
        )
        for outcome, task in zip(outcomes, tasks, strict=True):
            if isinstance(outcome, PageError):
                self.skip(task[0], outcome)
            yield None if isinstance(outcome, PageError) else outcome

    def map_threads(self, work: Callable[..., Output], tasks: Sequence[tuple[Any, ...]]) -> list[Output]:
        """For a few NumPy jobs on large arrays, which other processes would have to copy."""
        with threadpool_limits(1):
            return Parallel(self.jobs, backend="threading")(delayed(work)(*task) for task in tasks)

    def _outcomes(self, work: Callable[..., Output], tasks: Sequence[tuple[Any, ...]]) -> Iterator[Output | PageError]:
        calls = (partial(_attempt, work, *task) for task in tasks)
        if self.scheduler:
            return workers.on_cluster(zip(calls, (self._files(task[0]) for task in tasks), strict=True), self.scheduler)
        if self.jobs > 1 and len(tasks) > FEW_PAGES:
            return workers.in_processes(calls, self.jobs)
        return workers.in_this_process(calls)

    def _files(self, page: Page) -> dict[Path, str]:
        needed = [file for file in (page.image, page.layout, *self.weights) if isinstance(file, Path)]
        return {file: file_digest(file) for file in needed if os.access(file, os.R_OK)}


def _attempt(work: Callable[..., Output], *arguments: Any) -> Output | PageError:
    try:
        return work(*arguments)
    except PageError as error:
        return error
