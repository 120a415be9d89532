"""Give each line of a page its hand. That comes before any fitting, so its model ships with the package."""

from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from writer_features.descriptors.dense_contour import describe_windows
from writer_features.encoding.fisher import Codebook, alternate_strips
from writer_features.encoding.whitening import Whitening
from writer_features.pages.geometry import count_letters
from writer_features.pages.lines import THINNING, Lines, level
from writer_features.retrieval.correction import Traits
from writer_features.retrieval.reliability import fuse_measures, whiten_vectors
from writer_features.scoring.diarization import SHORTEST_HAND, LineSimilarities, divide_lines
from writer_features.scoring.evidence import EvidenceModel

WEIGHTS = Path(__file__).parent / "weights" / "lines.npz"
SOURCE = "window"  # It needs only the outlines, so no line is resampled.
STEP = 0.33  # From one window to the next, in writing sizes.
MOST_WINDOWS, MOST_LINES = 8000, 400  # Beyond, the step grows, and neighbouring lines count as one.


@dataclass(frozen=True)
class LineModel:
    """What a fitted model knows of one source."""

    codebook: Codebook
    whitening: Whitening
    evidence: EvidenceModel
    size: float  # Of the writing that it was fitted to, in pixels.
    window: float

    def save(self, path: Path) -> None:
        parts = {"codebook": self.codebook.to_arrays(), "whitening": vars(self.whitening)}
        arrays = {f"{part}/{name}": array for part in parts for name, array in parts[part].items()}
        arrays["whitening/directions"] = self.whitening.directions.astype(np.float16)
        np.savez(path, evidence=astuple(self.evidence), sizes=[self.size, self.window], **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> LineModel:
        with np.load(path) as stored:
            codebook, whitening = (
                {name.removeprefix(part): stored[name] for name in stored if name.startswith(part)}
                for part in ("codebook/", "whitening/")
            )
            return cls(
                Codebook.from_arrays(codebook),
                Whitening(**{name: array.astype(np.float32) for name, array in whitening.items()}),
                EvidenceModel(*stored["evidence"].tolist()),
                *stored["sizes"].tolist(),
            )


def assign_hands(lines: Lines) -> tuple[np.ndarray, np.ndarray]:
    """Each line's hand, and the probability of that."""
    letters = count_letters(lines.lengths, lines.size)
    if len(lines) < 2 or letters.sum() < 2 * SHORTEST_HAND:
        return np.zeros(len(lines), int), np.ones(len(lines))
    model, groups = _line_model(), np.arange(len(lines)) // -(-len(lines) // MOST_LINES)
    codebook, evidence, letters = model.codebook, model.evidence, np.bincount(groups, letters)
    descriptors, owners, halves = _describe(lines)
    moments = codebook.moments_by_part(descriptors, 3 * groups[owners] + halves, 3 * len(letters))
    totals = moments.reshape(len(letters), 3, *moments.shape[1:])

    def log_ratio(*hands: np.ndarray) -> float:
        pooled = np.array([totals[hand].sum(axis=0) for hand in hands])
        whole, parts = (codebook.vectors(summed, "intra") for summed in (pooled.sum(axis=1), pooled[:, :2]))
        vectors, measures = whiten_vectors(whole, parts, model.whitening)
        reliability, power = fuse_measures(measures[None], {SOURCE: 1})
        traits = Traits(0 * power, reliability, evidence.commonness(power), np.array(hands) @ letters)
        return float(evidence.log_ratios(vectors[0] @ vectors[1], traits.take([0]), traits.take([1]))[0])

    counts = totals[:, :2, :, 0].sum(axis=2)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-6)
    hands, confidence = divide_lines(
        LineSimilarities(codebook.vectors(totals[:, :2], "intra"), shares * letters[:, None]), log_ratio
    )
    return hands[groups], confidence[groups]


@cache
def _line_model() -> LineModel:
    return LineModel.load(WEIGHTS)


def _describe(lines: Lines) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Descriptors of the levelled lines, and the line and the half of each."""
    model, parts = _line_model(), []
    scale = model.size / lines.size
    step = max(round(STEP * lines.size / THINNING), len(lines.points) // MOST_WINDOWS + 1)
    for quarter in np.unique(lines.quarters):
        angle = float(np.median(lines.angles[lines.quarters == quarter]))
        turned = np.flatnonzero((lines.quarters == quarter)[lines.owners])
        points = level(lines.points[turned], angle)
        points -= [points[:, 0].min(), points[:, 1].min()]
        points *= np.float32(scale)
        directions = (lines.directions[turned] - np.float32(angle / 360)) % 1
        descriptors = describe_windows(points, directions, points[::step], model.window)
        parts.append((descriptors, lines.owners[turned[::step]], alternate_strips(points[::step])))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))  # type: ignore[return-value]
