"""Plots as PNG bytes. They use Matplotlib's objects alone, and so leave a caller's pyplot untouched."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from writer_features.retrieval.fusion import WeightGrid
from writer_features.retrieval.metrics import Ranking

DEEPEST_RANK = 20


def cmc_curves(rankings: Mapping[str, Ranking], pages: int) -> bytes:
    ranks = np.arange(1, min(DEEPEST_RANK, pages - 1) + 1)
    axes = _curves(
        ranks, {name: [100 * ranking.soft_top(n).mean() for n in ranks.tolist()] for name, ranking in rankings.items()}
    )
    axes.set(xlabel="Rank", ylabel="Queries with a match so far (%)")
    axes.locator_params(axis="x", integer=True)
    return _png(axes)


def precision_recall_curves(rankings: Mapping[str, Ranking]) -> bytes:
    recalls = np.linspace(0, 1, 101)
    axes = _curves(
        100 * recalls, {name: 100 * ranking.precision_by_recall(recalls) for name, ranking in rankings.items()}
    )
    axes.set(xlabel="Recall (%)", ylabel="Mean precision (%)")
    return _png(axes)


def tippett(same: np.ndarray, different: np.ndarray) -> bytes:
    """For log₁₀ likelihood ratios of both kinds of pair."""
    x = np.linspace(min(same.min(), different.min()) - 0.2, max(same.max(), different.max()) + 0.2, 400)
    kinds = {"one writer": same, "two writers": different}
    curves = {name: 100 - 100 * np.searchsorted(np.sort(ratios), x) / len(ratios) for name, ratios in kinds.items()}
    axes = _curves(x, curves, last_stands_out=False)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set(xlabel="log₁₀ likelihood ratio", ylabel="Pairs with this ratio or more (%)")
    return _png(axes)


def weight_grid(grid: WeightGrid, names: Sequence[str]) -> bytes:
    """A triangle for three sources. For any other number, the best mAP at each weight of each source."""
    if len(names) != 3:
        stepped = slice(1, None)  # Without the equal weights, which may lie between the steps.
        levels = np.unique(grid.weights[stepped].round(9))
        at_level = np.isclose(grid.weights.T[:, None], levels[:, None])
        axes = _curves(
            levels,
            dict(zip(names, np.where(at_level, grid.mean_ap, -np.inf).max(axis=2), strict=True)),
            last_stands_out=False,
        )
        axes.set(xlabel="Weight of the source", ylabel="Best mAP with that weight (%)")
        return _png(axes)
    corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    axes = _axes()
    size = min(400, 22_000 / len(grid.weights))
    points = axes.scatter(*(grid.weights @ corners).T, c=grid.mean_ap, s=size, marker="h", linewidths=0)
    axes.scatter(*(grid.best @ corners), s=150, marker="*", c="white", edgecolors="black", label="chosen")
    for name, (x, y) in zip(names, corners, strict=True):
        axes.text(x, y + (0.06 if y else -0.08), f"{name} alone", ha="center", va="center")
    axes.set(aspect="equal", xlim=(-0.12, 1.12), ylim=(-0.12, 0.98))
    axes.axis("off")
    axes.legend(frameon=False, loc="upper left")
    axes.figure.colorbar(points, label="mAP on the tuning pages (%)", shrink=0.85)
    return _png(axes)


def training_curves(curves: Sequence[Mapping[str, float]]) -> bytes:
    epochs = [row["epoch"] for row in curves]
    figure = Figure((8, 3.2), layout="constrained")
    for axes, (key, label) in zip(
        figure.subplots(1, 2), [("loss", "Training loss"), ("validation", "Validation (%)")], strict=True
    ):
        axes.plot(epochs, [row[key] for row in curves], marker="o", markersize=3)
        axes.set(xlabel="Epoch", ylabel=label)
        axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.25)
    return _png(axes)


def _axes() -> Axes:
    return Figure((4.8, 3.6), layout="constrained").subplots()


def _curves(x: np.ndarray, curves: Mapping[str, Sequence[float] | np.ndarray], *, last_stands_out: bool = True) -> Axes:
    axes = _axes()
    for number, (name, y) in enumerate(curves.items(), 1):
        style = {"color": "black", "linewidth": 2} if last_stands_out and number == len(curves) else {"linewidth": 1.2}
        axes.plot(x, y, label=name, **style)
    if axes.get_ylim()[1] > 100:
        axes.set_ylim(top=100 + (100 - axes.get_ylim()[0]) / 30)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, fontsize="small")
    return axes


def _png(axes: Axes) -> bytes:
    image = io.BytesIO()
    axes.figure.savefig(image, format="png", dpi=150)
    return image.getvalue()
