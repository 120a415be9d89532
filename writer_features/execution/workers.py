"""Where the work on pages is done: in this process, in local ones, or on a Dask cluster.

Every call has one thread wherever it runs, so results do not depend on that.
"""

import multiprocessing
import os
import platform
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker
from threadpoolctl import threadpool_limits

from writer_features.digests import file_digest
from writer_features.errors import ClusterError, MissingDependencyError, WriterFeaturesError
from writer_features.execution.cache import code_digest

PATIENCE = 10  # Seconds, for a scheduler to answer and for its first worker to join.


def in_this_process[Output](calls: Iterable[Callable[[], Output]]) -> Iterator[Output]:
    threads = cv2.getNumThreads()
    _keep_freed_memory()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield from (call() for call in calls)
    finally:
        cv2.setNumThreads(threads)


def in_processes[Output](calls: Iterable[Callable[[], Output]], jobs: int, version: str) -> Iterator[Output]:
    """Workers are kept between calls, with what they have imported, until `version` changes."""
    # joblib renews a worker that has grown, as by importing torch, and no call is lost by that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    with parallel_config("loky", inner_max_num_threads=1, initializer=_start_process, initargs=(version,)):
        parallel = Parallel(jobs, return_as="generator", max_nbytes=None)
    try:
        with _interrupts_deferred():  # The call starts the workers.
            results = parallel(delayed(call)() for call in calls)
        yield from results
    except BrokenExecutor as error:
        raise WriterFeaturesError(
            "A worker was killed, most likely for lack of memory. Run again with fewer --jobs: "
            "the pages that are done are in the cache."
        ) from error


def on_cluster[Output](
    calls: Iterable[tuple[Callable[[], Output], Mapping[Path, str]]], address: str
) -> Iterator[Output]:
    """Each call comes with the digests of the files that it reads."""
    with _client(address) as client:
        with parallel_config("dask", client=client):
            parallel = Parallel(-1, return_as="generator")
        # joblib would park large arguments on one worker, and they would die with it. A partial has none.
        yield from parallel(delayed(partial(_as_remote, call, files, code_digest()))() for call, files in calls)


def cluster_size(address: str) -> int:
    """How many pages the cluster works on at once."""
    with _client(address) as client:
        return sum(client.nthreads().values())


@contextmanager
def _client(address: str) -> Iterator[Any]:
    if not find_spec("distributed"):
        raise MissingDependencyError(
            "--scheduler needs the extra 'dask'. In a clone of writer-features, run: pip install '.[dask]'"
        )
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"No Dask scheduler answers at {address}. Start one with: dask scheduler") from error
    with client:
        try:
            client.wait_for_workers(1, PATIENCE)
        except TimeoutError as error:
            raise ClusterError(f"The scheduler has no workers. Start one with: dask worker {address}") from error
        try:
            yield client
        except KilledWorker as error:
            raise ClusterError("One page killed several workers in turn, most likely for lack of memory.") from error
        except CancelledError as error:
            raise ClusterError(
                f"The scheduler at {address} is gone. The pages that are done are in the cache."
            ) from error


def _as_remote[Output](call: Callable[[], Output], files: Mapping[Path, str], code: str) -> Output:
    """Whatever a worker computes from other files or code would be wrong, and would stay in the cache."""
    _use_one_thread()
    if code != code_digest():
        raise ClusterError(f"The worker on {platform.node()} has another version of writer-features.")
    for file, contents in files.items():
        if not os.access(file, os.R_OK) or file_digest(file) != contents:
            raise ClusterError(f"The worker on {platform.node()} needs to read the same file {file}, and cannot.")
    return call()


@cache
def _use_one_thread() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    _keep_freed_memory()


def _keep_freed_memory() -> None:
    """Having freed one large block, glibc keeps smaller ones for reuse, and does not fault each page's in anew."""
    np.empty(30 * 2**20, np.uint8)


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Ctrl-C reaches every process of the terminal, and one that is still starting would print a traceback.

    Processes that start in this block inherit the blocked signal. This process takes it afterwards.
    """
    if not hasattr(signal, "pthread_sigmask") or threading.current_thread() is not threading.main_thread():
        yield
        return
    for tracker in (resource_tracker, loky_resource_tracker):  # Starting one unblocks the signal.
        tracker.ensure_running()
    caught: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if caught:
        signal.raise_signal(signal.SIGINT)


def _start_process(_version: str) -> None:
    _use_one_thread()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the main process's to handle.
    threading.Thread(target=_exit_when_orphaned, daemon=True).start()


def _exit_when_orphaned() -> None:
    """A killed main process cannot dismiss its workers."""
    parent = multiprocessing.parent_process()
    while parent is None or os.getppid() == parent.pid or os.name == "nt":
        time.sleep(0.5)
    os._exit(1)
