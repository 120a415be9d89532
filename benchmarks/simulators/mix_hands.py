"""Build pages with one or two hands from real single-hand pages, and score a segmentation of them.

    python -m benchmarks.simulators.mix_hands make MANIFEST OUT_DIR [SEED]
    python -m benchmarks.simulators.mix_hands score OUT_DIR HANDS_JSON

MANIFEST has the columns path and writer. HANDS_JSON is what `writer-features hands OUT_DIR/pages --json` prints.

Each made page joins parts of two real pages. In `same` and `same-spread` one writer wrote both, so a seam
alone gives nothing away. OUT_DIR/truth holds each ink pixel's hand, 1 or 2.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

KINDS = "same", "same-spread", "change", "note", "spread"
PAGES_A_KIND = 40


def cut(page: np.ndarray, share: float) -> int:
    """The emptiest row near the one above which `share` of the ink lies."""
    rows = (page < 128).sum(axis=1)
    near = int(np.searchsorted(rows.cumsum(), share * rows.sum()))
    first = max(1, near - 70)
    return first + int(np.convolve(rows, np.ones(9), "same")[first : near + 70].argmin())


def join(parts: list[tuple[np.ndarray, int]], axis: int) -> tuple[np.ndarray, np.ndarray]:
    across = max(part.shape[1 - axis] for part, _ in parts)
    pages, truths = [], []
    for part, hand in parts:
        margins = [(0, 0), (0, 0)]
        margins[1 - axis] = (0, across - part.shape[1 - axis])
        pages.append(np.pad(part, margins, constant_values=255))
        truths.append((pages[-1] < 128) * np.uint8(hand))
    return np.concatenate(pages, axis), np.concatenate(truths, axis)


def mix(kind: str, first: np.ndarray, second: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    hand = 1 if kind.startswith("same") else 2
    if kind.endswith("spread"):
        return join([(first, 1), (second, hand)], 1)
    above, below = np.split(first, [cut(first, share)])
    if kind == "note":  # About two lines, between the first hand's.
        return join([(above, 1), (second[: cut(second, 0.25)], 2), (below, 1)], 0)
    return join([(above, 1), (second[cut(second, share) :], hand)], 0)


def make(manifest: Path, out: Path, seed: int = 0) -> None:
    written, rng = defaultdict(list), np.random.default_rng(seed)
    for row in csv.DictReader(manifest.read_text().splitlines()):
        written[row["writer"]].append(manifest.parent / row["path"])
    writers = [pages for _, pages in sorted(written.items()) if len(pages) > 1]
    for folder in ("pages", "truth"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        for number in range(PAGES_A_KIND):
            one, other = (rng.permutation(writers[n]) for n in rng.choice(len(writers), 2, replace=False))
            files = one[0], (one if kind.startswith("same") else other)[1]
            made = mix(kind, *(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files), rng.uniform(0.3, 0.7))
            for folder, image in zip(("pages", "truth"), made, strict=True):
                cv2.imwrite(str(out / folder / f"{kind}-{number:02}.png"), image)


def score(out: Path, answers: list[dict]) -> dict[str, tuple[float, float]]:
    """For each kind, in percent: pages with the right number of hands; ink of each true hand given to it."""
    regions, results = {Path(answer["page"]).name: answer["regions"] for answer in answers}, defaultdict(list)
    for file in sorted((out / "truth").iterdir()):
        truth = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        found, hands = np.zeros_like(truth), {}
        for region in regions.get(file.name, []):
            cv2.fillPoly(found, [np.int32(region["polygon"])], hands.setdefault(region["hand"], len(hands) + 1))
        shares = np.array(
            [np.bincount(found[truth == hand], minlength=len(hands) + 3) for hand in range(1, truth.max() + 1)]
        )
        shares = (shares / shares.sum(axis=1, keepdims=True))[:, 1:]
        matched = shares[linear_sum_assignment(shares, maximize=True)]
        results[file.name.rsplit("-", 1)[0]].append((len(hands) == truth.max(), matched.mean()))
    return {kind: tuple(100 * np.mean(rows, axis=0)) for kind, rows in results.items()}


if __name__ == "__main__":
    verb, first, second, *rest = sys.argv[1:]
    if verb == "make":
        make(Path(first), Path(second), *map(int, rest))
    else:
        for kind, (counted, ink) in score(Path(first), json.loads(Path(second).read_text())).items():
            print(f"{kind}: right number of hands {counted:.1f}%, ink given to its hand {ink:.1f}%")
