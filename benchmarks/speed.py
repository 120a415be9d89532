"""Speed beside the peers, as ratios from one run on a quiet machine.

python benchmarks/speed.py pipelines      whole benchmarks against the stock pipeline
python benchmarks/speed.py release DIR    against a checkout of release 0.1.0, and how soon commands start
python benchmarks/speed.py encode         pages a second against the stock pipeline's encode_page
python benchmarks/speed.py parts PYTHON   SURF, Fisher vectors and mixtures. That Python must have OpenCV 3.4.2
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import psutil
from harness import (
    COMMAND,
    DATA,
    ICDAR_TEST,
    ICDAR_TRAIN,
    OUT,
    TOOLS,
    inputs,
    manifest,
    pair,
    print_table,
    seconds,
    timed,
)
from joblib import Parallel, delayed
from skimage.feature import fisher_vector as skimage_fisher_vector
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import writer_features as wf
from writer_features.descriptors.surf import surf
from writer_features.encoding.fisher import fisher_vector
from writer_features.encoding.gmm import Mixture, fit_mixture
from writer_features.model.storage import BUILT_IN
from writer_features.pages.reading import read_pixels

Rows = Iterator[list[object]]
sys.path.append(str(TOOLS))
stock = import_module("stock_pipeline")


def pipelines(scratch: Path) -> Rows:
    """Each starts from an empty stage cache. Numba's compiled code is kept, as it is after a first run."""
    theirs = seconds(sys.executable, TOOLS / "stock_pipeline.py", ICDAR_TRAIN, ICDAR_TEST, scratch / "stock")
    plain, whitened = (
        pair(wf.evaluate(scratch / "stock" / name, ICDAR_TEST).table.final.scores)
        for name in ("distances.csv", "distances-whitened.csv")
    )
    yield ["Stock pipeline", theirs, "", "", f"{plain}; whitened {whitened}"]
    for name in ("default", "jain2014", "fusion-deep"):
        places = "--out", OUT / name, "--cache", scratch / name
        first, again = (seconds(*COMMAND, "benchmark", DATA / "icdar2013", "--pipeline", name, *places) for _ in "12")
        rows = json.loads((OUT / name / "results.json").read_text())["tables"][-1]["rows"]
        strict = [row["scores"] for row in rows if row["regime"] == "strict"][-1]
        yield [f"`{name}`", first, f"{theirs / first:.1f}×", again, pair(strict)]


def watched(*command: object, folder: Path | None = None) -> tuple[float, float]:
    """Seconds, and the share of them in which fewer than 1.5 cores were busy."""
    started, loads = time.perf_counter(), []
    with subprocess.Popen(
        list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            loads.append(psutil.cpu_percent(0.25) / 100 * psutil.cpu_count())
    assert run.returncode == 0
    return time.perf_counter() - started, float(np.mean(np.array(loads) < 1.5))


def release(checkout: Path, scratch: Path) -> Rows:
    """`python -m` takes the package from the folder that it runs in."""
    manuscripts, archive = DATA / "manuscripts", scratch / "archive"

    def run(folder: Path | None, *arguments: object) -> tuple[float, float]:
        return watched(*COMMAND, *arguments, "--cache", tempfile.mkdtemp(dir=scratch), folder=folder)

    def encoding(folder: Path | None) -> float:
        model = folder / "writer_features/stages/built-in.npz" if folder else BUILT_IN
        return run(folder, "encode", manuscripts, "--model", model, "--out", scratch / "v.npz")[0]

    (theirs, _), (ours, idle) = (
        run(own, "benchmark", DATA / "icdar2013", "--out", scratch / str(not own)) for own in (checkout, None)
    )
    yield [
        "ICDAR 2013 benchmark",
        f"{ours:.1f} s, {ours / theirs:.2f} times the release's time; under 1.5 cores for {idle:.0%}",
    ]
    theirs, ours = encoding(checkout), encoding(None)
    yield ["`encode` of `manuscripts`", f"{ours:.1f} s, {ours / theirs:.2f} times the release's time"]
    taken = run(None, "index", manuscripts, "--collection", archive)[0]
    yield ["`index` of them without a model", f"{taken:.1f} s, {taken / ours:.2f} times `encode`"]
    taken = run(None, "hands", manuscripts, "--out", scratch / "hands")[0]
    yield ["`hands` of them", f"{taken:.1f} s, {taken / ours:.2f} times `encode`"]
    numpy = min(seconds(sys.executable, "-c", "import numpy") for _ in range(5))
    for words, more in {"--help": [], "config": [], "collection info": ["--collection", archive]}.items():
        taken = min(seconds(*COMMAND, *words.split(), *more) for _ in range(5))
        yield [f"`{words}`", f"{taken:.2f} s, {taken / numpy:.1f} times importing NumPy"]


def stock_codebook() -> tuple[np.ndarray, PCA, GaussianMixture]:
    """As the stock pipeline fits it, on fewer pages."""
    sample = np.vstack([stock.root_sift(file) for file in sorted(ICDAR_TRAIN.iterdir())[::40]])
    pca = PCA(64, random_state=0).fit(sample)
    mixture = GaussianMixture(64, covariance_type="diag", init_params="k-means++", reg_covar=1e-4, random_state=0)
    return pca.transform(sample), pca, mixture.fit(pca.transform(sample))


def encode(scratch: Path) -> Rows:
    """The stock function runs on workers that are warm. Our command starts cold, and the API has run before."""
    (_, pca, mixture), parallel, sets = stock_codebook(), Parallel(-1), inputs(scratch)
    sets["100 ICDAR paragraphs"] = sets["1,000 ICDAR paragraphs"][::10]
    warm_up = manifest(sets["100 ICDAR paragraphs"][:8], scratch)
    for number, (name, files) in enumerate(sets.items()):
        data, caches = manifest(files, scratch), [scratch / f"cache-{number}-{jobs}" for jobs in range(3)]
        timed_files = files[:: len(files) // 60 + 1]  # It takes the same for every page, and minutes for them all.
        parallel(delayed(stock.encode_page)(file, pca, mixture) for file in sets["100 ICDAR paragraphs"][:4])
        theirs = (
            len(timed_files) / timed(parallel, (delayed(stock.encode_page)(f, pca, mixture) for f in timed_files))[0]
        )
        command = seconds(
            *COMMAND, "encode", data, "--model", BUILT_IN, "--out", scratch / "v.npz", "--cache", caches[0]
        )
        for jobs in (1, 2):
            wf.encode(warm_up, BUILT_IN, cache=scratch / f"warm-{number}-{jobs}", jobs=jobs)
        api, alone = (timed(wf.encode, data, BUILT_IN, cache=caches[jobs], jobs=jobs)[0] for jobs in (2, 1))
        rates = (f"{len(files) / taken:.1f} ({len(files) / taken / theirs:.1f}×)" for taken in (command, api))
        yield [name, f"{theirs:.2f}", *rates, f"{alone / api:.2f}×"]


def parts(python: str) -> Rows:
    """On one core."""

    def row(name: str, peer: str, theirs: float, ours: float) -> list[object]:
        return [name, peer, 1000 * theirs, 1000 * ours, f"{theirs / ours:.1f}×"]

    cv2.setNumThreads(1)
    threadpool_limits(1)
    sets = {
        "paragraph": sorted(ICDAR_TRAIN.iterdir())[::40],
        "IAM page": sorted(DATA.glob("iam-subset/forms/*"))[::200],
    }
    for name, files in sets.items():
        theirs = float(subprocess.check_output([python, Path(__file__).with_name("opencv_surf.py"), "time", *files]))
        pages = [read_pixels(file) for file in files]
        describe = partial(surf, threshold=100, octaves=4, upright=True)
        describe(pages[0])
        yield row(f"SURF, one {name}", "OpenCV 3.4.2", theirs, np.mean([timed(describe, page)[0] for page in pages]))

    sample, _, fitted = stock_codebook()
    mixture = Mixture(fitted.weights_, fitted.means_, fitted.covariances_)
    for count in (500, 20_000):
        theirs, vlfeat, ours = (
            min(timed(work, sample[:count], codebook, **options)[0] for _ in range(3))
            for work, codebook, options in [
                (skimage_fisher_vector, fitted, {"improved": True}),
                (fisher_vector, mixture, {"backend": "cyvlfeat"}),
                (fisher_vector, mixture, {}),
            ]
        )
        yield row(f"Fisher vector of {count:,} descriptors", "scikit-image", theirs, ours)
        yield row(f"Fisher vector of {count:,} descriptors", "cyvlfeat", vlfeat, ours)
    warnings.simplefilter("ignore", ConvergenceWarning)  # Both are held to 30 rounds.
    theirs = timed(fitted.set_params(max_iter=30, tol=0).fit, sample[:20_000])[0]
    yield row(
        "Mixture, 30 rounds on 20,000", "scikit-learn", theirs, timed(fit_mixture, sample[:20_000], tolerance=0)[0]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1] == "parts":
            print_table(["ms", "Peer", "Theirs", "Ours", "Faster"], parts(sys.argv[2]))
        elif sys.argv[1] == "release":
            print_table(["Measure", "Result"], release(Path(sys.argv[2]).absolute(), Path(folder)))
        elif sys.argv[1] == "encode":
            print_table(
                ["Pages a second", "Stock", "`encode`", "`wf.encode`", "Two cores over one"], encode(Path(folder))
            )
        else:
            print_table(
                ["ICDAR 2013, with fitting", "Seconds", "Faster", "Run again", "Strict Top-1 / mAP"],
                pipelines(Path(folder)),
            )
