"""What all stages of one command share: the workers, the cache, and what there is to tell the user."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import cv2
import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from writer_features.errors import PageError, WriterFeaturesError
from writer_features.pages.page import Page
from writer_features.stages.cache import Cache

log = logging.getLogger(__name__)

Output = TypeVar("Output")
FEW_PAGES = 3  # No more than these are done sooner than a worker starts.


@dataclass
class Run:
    cache: Cache
    jobs: int = field(default_factory=cpu_count)
    fail_fast: bool = False
    quiet: bool = False  # About skipped pages.
    skipped: dict[str, str] = field(default_factory=dict)  # The reason, by page name.
    notes: list[str] = field(default_factory=list)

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
        return Run(self.cache, self.jobs, quiet=True)

    def map_pages(
        self, work: Callable[..., Output], tasks: Sequence[tuple[Any, ...]], label: str
    ) -> Iterator[Output | None]:
        """`work(page, *rest)` for each task, in order. A page that fails is skipped, and gives None.

        Every call has one thread, here or in a worker, so results do not depend on `jobs`.
        """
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
        if self.jobs > 1 and len(tasks) > FEW_PAGES:
            with parallel_config("loky", inner_max_num_threads=1, initializer=_start_worker):
                parallel = Parallel(self.jobs, return_as="generator", max_nbytes=None)
            try:
                yield from parallel(delayed(_attempt)(work, *task) for task in tasks)
            except BrokenExecutor as error:
                raise WriterFeaturesError(
                    "A worker was killed, most likely for lack of memory. Run again with fewer --jobs: "
                    "the pages that are done are in the cache."
                ) from error
            return
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        try:
            with threadpool_limits(1):
                yield from (_attempt(work, *task) for task in tasks)
        finally:
            cv2.setNumThreads(threads)


def _attempt(work: Callable[..., Output], *arguments: Any) -> Output | PageError:
    try:
        return work(*arguments)
    except PageError as error:
        return error


def _start_worker() -> None:
    cv2.setNumThreads(1)
    # Having freed one large block, glibc keeps smaller ones for reuse, and does not fault each page's in anew.
    np.empty(30 * 2**20, np.uint8)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the main process's to handle.
    threading.Thread(target=_exit_when_orphaned, daemon=True).start()


def _exit_when_orphaned() -> None:
    """A killed main process cannot dismiss its workers."""
    parent = multiprocessing.parent_process()
    while parent is None or os.getppid() == parent.pid or os.name == "nt":
        time.sleep(0.5)
    os._exit(1)
