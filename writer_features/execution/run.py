"""What all steps of one command share: the workers, the cache, and what there is to tell the user."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from writer_features.digests import file_digest
from writer_features.errors import NoPagesError, PageError
from writer_features.execution import workers
from writer_features.execution.cache import Cache
from writer_features.pages.limits import OUT_OF_MEMORY
from writer_features.pages.sample import Page, Sample

log = logging.getLogger(__name__)

type Work[Output] = Callable[[Sequence[Sample]], Sequence[Output | PageError]]  # An outcome for each sample.
FEW_TASKS = 3  # No more than these are done sooner than a worker starts.


@dataclass
class Run:
    cache: Cache
    jobs: int = field(default_factory=cpu_count)
    fail_fast: bool = False
    scheduler: str | None = None
    files: Sequence[Path] = ()  # That a cluster's workers need besides the pages.
    outside_code: str = ""  # A key for the code of the sources that workers import from other packages.
    quiet: bool = False  # About skipped pages.
    shows_progress: bool = True
    shares_networks: bool = False  # Whether they run in this process alone, as on a GPU, and not in each worker.
    imports: list[str] = field(default_factory=list)  # Needed later. They are loaded while workers are busy.
    skipped: dict[str, str] = field(default_factory=dict)  # The reason, by sample name.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # Those of the notes that are.

    @cached_property
    def width(self) -> int:
        """How many pages are worked on at once."""
        return workers.cluster_size(self.scheduler) if self.scheduler else self.jobs

    def note(self, message: str, *, warning: bool = False) -> None:
        """Tell the user now, and again in the results."""
        if message not in self.notes:
            self.notes.append(message)
            self.warnings += [message] * warning
            log.log(logging.WARNING if warning else logging.INFO, "%s", message)

    def skip(self, sample: Sample, error: PageError) -> None:
        if self.fail_fast:
            raise PageError(f"{sample.name}: {error}") from error
        if sample.name not in self.skipped and not self.quiet:
            self.skipped[sample.name] = str(error)
            log.warning("Skipped %s: %s", sample.name, error)

    def nothing_usable(self) -> NoPagesError:
        reasons = [f"{name}: {reason}" for name, reason in self.skipped.items()]
        return NoPagesError(f"No usable page is left. {next(iter(reasons), '')}".strip())

    def for_derived_samples(self) -> Run:
        """For halves and augmented copies, whose failure is no fault of the user's page."""
        return replace(self, fail_fast=False, quiet=True, skipped={}, notes=[], warnings=[])

    def content_keys(self, samples: Iterable[Sample]) -> dict[Sample, str]:
        """Of the samples whose files can be read. The others are skipped."""
        keys = {}
        for sample in samples:
            try:
                keys[sample] = sample.content_key()
            except OSError as error:
                self.skip(sample, PageError(f"cannot be read: {error.strerror}"))
        return keys

    def track[Output](self, steps: Iterable[Output], label: str, total: int) -> Iterable[Output]:
        """With a progress bar, on a terminal."""
        console = Console(stderr=True)
        shown = self.shows_progress and console.is_terminal and log.isEnabledFor(logging.INFO)
        return track(steps, label, total, console=console, transient=True, disable=not shown)

    def map_samples[Output](
        self, work: Work[Output], samples: Iterable[Sample], label: str, *, batch: int = 1
    ) -> Iterator[tuple[Sample, Output]]:
        """Each sample with its result. One that fails is skipped.

        `work` gets `batch` samples at a time, or more: all samples of one page stay together.
        """
        if not (tasks := _in_batches(samples, batch)):
            return
        for outcomes, task in zip(self.track(self._outcomes(work, tasks), label, len(tasks)), tasks, strict=True):
            while self.imports:
                import_module(self.imports.pop())
            for sample, outcome in zip(task, outcomes, strict=True):
                if isinstance(outcome, PageError):
                    self.skip(sample, outcome)
                else:
                    yield sample, outcome

    def map_each[Output](
        self, work: Callable[[Sample], Output], samples: Iterable[Sample], label: str
    ) -> Iterator[tuple[Sample, Output]]:
        """`map_samples` for work on one sample at a time."""
        return self.map_samples(partial(_each, work), samples, label)

    def map_threads[Output](self, work: Callable[..., Output], tasks: Sequence[tuple[Any, ...]]) -> list[Output]:
        """For a few NumPy jobs on large arrays, which other processes would have to copy."""
        with threadpool_limits(1):
            return Parallel(self.jobs, backend="threading")(delayed(work)(*task) for task in tasks)

    def _outcomes[Output](
        self, work: Work[Output], tasks: Sequence[Sequence[Sample]]
    ) -> Iterator[Sequence[Output | PageError]]:
        calls = (partial(work, task) for task in tasks)
        if self.scheduler:
            return workers.on_cluster(zip(calls, map(self._files_of, tasks), strict=True), self.scheduler)
        if self.jobs > 1 and len(tasks) > FEW_TASKS:
            return workers.in_processes(calls, self.jobs, self.outside_code)
        return workers.in_this_process(calls)

    def _files_of(self, samples: Sequence[Sample]) -> dict[Path, str]:
        needed = [*self.files, *(file for sample in samples for file in sample.page.files)]
        return {file: file_digest(file) for file in needed if os.access(file, os.R_OK)}


def attempt[Output](work: Callable[..., Output], *arguments: Any) -> Output | PageError:
    """The result, or the fault of the page."""
    try:
        return work(*arguments)
    except PageError as error:
        return error
    except MemoryError:
        return PageError(OUT_OF_MEMORY)
    except cv2.error as error:
        if error.code != cv2.Error.StsNoMem and "bad_alloc" not in str(error):
            raise
        return PageError(OUT_OF_MEMORY)


def _each[Output](work: Callable[[Sample], Output], samples: Sequence[Sample]) -> list[Output | PageError]:
    return [attempt(work, sample) for sample in samples]


def _in_batches(samples: Iterable[Sample], size: int) -> list[list[Sample]]:
    by_page: dict[Page, list[Sample]] = {}
    for sample in samples:
        by_page.setdefault(sample.page, []).append(sample)
    batches: list[list[Sample]] = []
    for of_page in by_page.values():
        if not batches or len(batches[-1]) >= size:
            batches.append([])
        batches[-1] += of_page
    return batches
