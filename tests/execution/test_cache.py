import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from PIL import Image

import writer_features as wf
from writer_features.atomic import replacing
from writer_features.compilation import kernel
from writer_features.datasets.generated import write_page
from writer_features.execution.cache import Cache


def start_encoding(data, model, cache, out, jobs=1):
    arguments = ["encode", data, "--model", model, "--cache", cache, "--out", out, "--jobs", jobs]
    return subprocess.Popen(
        [sys.executable, "-m", "writer_features", *map(str, arguments)],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # A shell ignores it for a job in the background.
    )


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes(pages, model, tmp_path, how):
    process = start_encoding(pages, model, tmp_path / "cache", tmp_path / "out.npz", jobs=2)
    while not (done := list(tmp_path.glob("cache/pages/*/*.arrays"))) and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=60)[1]  # Returns only once the workers are gone too.
    assert not (tmp_path / "out.npz").exists()
    written = done[0].stat().st_mtime_ns
    resumed = wf.encode(pages, model, cache=tmp_path / "cache", jobs=1)
    np.testing.assert_array_equal(resumed.vectors, wf.encode(pages, model, jobs=1).vectors)
    assert done[0].stat().st_mtime_ns == written


def test_two_runs_share_a_cache(pages, model, tmp_path):
    runs = [start_encoding(pages / "test", model, tmp_path / "cache", tmp_path / f"{n}.npz") for n in (0, 1)]
    assert [(run.communicate(timeout=120)[1].count("Error"), run.returncode) for run in runs] == [(0, 0)] * 2
    np.testing.assert_array_equal(*(np.load(tmp_path / f"{n}.npz")["vectors"] for n in (0, 1)))


def test_damaged_entries_are_not_believed(own_pages, model, tmp_path):
    before = wf.encode(own_pages, model, cache=tmp_path / "cache", jobs=1).vectors
    for number, entry in enumerate(tmp_path.glob("cache/*/*/*.arrays")):
        data = entry.read_bytes()
        entry.write_bytes([b"", data[:300], data[:400] + bytes(50) + data[450:]][number % 3])
    np.testing.assert_array_equal(wf.encode(own_pages, model, cache=tmp_path / "cache", jobs=1).vectors, before)


def test_entries_follow_the_content_and_not_the_name(own_pages, model):
    before = wf.encode(own_pages, model, jobs=1).vectors
    Image.fromarray(write_page(40, 0, lines=3, width=800)).save(own_pages / "generated-010" / "page-1.png")
    after = wf.encode(own_pages, model, jobs=1).vectors
    assert before[0] @ after[0] < 0.5
    np.testing.assert_allclose(before[1:], after[1:], atol=1e-6)


def test_a_full_disk_leaves_the_old_file(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(OSError, match=r"No space.*model"), replacing(tmp_path / "model") as scratch:
        scratch.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_clearing_spares_other_files(tmp_path):
    cache = Cache(tmp_path)
    cache.write("pages", "key", {"a": np.zeros(3)})
    mine = tmp_path / "pages" / "ab" / "mine.npz"
    mine.parent.mkdir(exist_ok=True)
    mine.touch()
    assert cache.info()["pages"]["entries"] == 1
    cache.clear()
    assert cache.read("pages", "key") is None and mine.exists()


def test_ctrl_c_while_the_workers_start_prints_no_traceback(pages, model, tmp_path):
    process = start_encoding(pages, model, tmp_path / "cache", tmp_path / "out.npz", jobs=2)
    while not any("loky_posix" in " ".join(child.cmdline()) for child in psutil.Process(process.pid).children()):
        time.sleep(0.005)
    time.sleep(0.1)
    os.killpg(process.pid, signal.SIGINT)  # As a terminal sends it.
    assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 130


def test_trimming_keeps_the_newest(tmp_path):
    cache = Cache(tmp_path)
    for number in range(5):
        cache.write("pages", str(number), {"a": np.zeros(1000)})
        os.utime(cache._path("pages", str(number)), (number, number))
    cache.trim(20_000)
    assert [cache.read("pages", str(number)) is not None for number in range(5)] == [False] * 3 + [True] * 2


def test_a_kernel_compiles_where_nothing_can_be_cached():
    exec("def double(x): return 2 * x", defined := {})  # Numba has no folder for code without a file.
    assert kernel()(defined["double"])(4) == 8
