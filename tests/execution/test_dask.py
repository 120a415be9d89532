"""With a real scheduler and real workers, on loopback."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

import writer_features as wf
from writer_features.datasets.generated import write_dataset
from writer_features.errors import ClusterError
from writer_features.execution import workers

distributed = pytest.importorskip("distributed")


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host=127.0.0.1", "--no-dashboard"]
    with subprocess.Popen([*command, "--dashboard-address=127.0.0.1:0"], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster(tmp_path):
    """A client, and the processes of two workers."""
    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port=0", "--scheduler-file", file))
        joining = ("worker", "--scheduler-file", file, "--nthreads=1", "--no-nanny", "--name")
        processes = {name: stack.enter_context(dask(*joining, name)) for name in ("doomed", "spared")}
        client = stack.enter_context(distributed.Client(scheduler_file=str(file), set_as_default=False))
        client.wait_for_workers(2, 120)
        yield client, processes


def done_by_each(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count).values()


def test_a_benchmark_equals_the_local_one(cluster, cli, pages, quick_flags, tmp_path):
    results = []
    for name, flags in {"local": [], "remote": ["--scheduler", cluster[0].scheduler.address]}.items():
        out, cache = tmp_path / name, tmp_path / f"{name}-cache"
        assert not cli("benchmark", pages, "--distances", "--out", out, "--cache", cache, *quick_flags, *flags).failed
        results.append([(out / "distances.csv").read_text(), json.loads((out / "results.json").read_text())["tables"]])
    assert results[0] == results[1]
    assert all(done_by_each(cluster[0]))


def test_a_worker_may_be_killed_midway(cluster, model, tmp_path):
    (client, processes), data = cluster, write_dataset(tmp_path / "data", range(10), pages=4, lines=3, width=800)
    (data / "broken.png").write_bytes(b"no image")
    with ThreadPoolExecutor(1) as background:
        options = {"scheduler": client.scheduler.address, "cache": tmp_path / "remote"}
        running = background.submit(wf.encode, data, model, **options)
        while not all(done_by_each(client)):
            assert not running.done()
            time.sleep(0.01)
        processes["doomed"].kill()
        assert len(list(tmp_path.glob("remote/pages/*/*.arrays"))) < 35
        remote = running.result()
    local = wf.encode(data, model, jobs=1, cache=tmp_path / "local")
    assert (remote.names, remote.skipped) == (local.names, local.skipped) and len(local.skipped) == 1
    np.testing.assert_array_equal(remote.vectors, local.vectors)


def test_a_worker_refuses_other_files_and_other_code(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_use_one_thread", lambda: None)
    (tmp_path / "changed.png").touch()
    for name in ("absent.png", "changed.png"):
        with pytest.raises(ClusterError, match=name):
            workers._as_remote(list, {tmp_path / name: "the client's digest"}, workers.code_digest())
    with pytest.raises(ClusterError, match="another version"):
        workers._as_remote(list, {}, "the client's digest")


def test_an_absent_scheduler_is_named(cli, pages, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "carrier-pigeon://127.0.0.1:x"):
            outcome = cli("binarize", pages, "--out", tmp_path, "--scheduler", address)
            assert outcome.failed and f"No Dask scheduler answers at {address}" in outcome.err
