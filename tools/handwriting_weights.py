"""Train the networks that find handwriting: python -m tools.handwriting_weights"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from torch import nn

from tools.training_sheets import (
    UNKNOWN,
    Sheet,
    archive_pages,
    archive_sheets,
    clean_pages,
    clean_sheets,
    collage,
    dibco_sheet,
)
from writer_features.descriptors.contour_gradient import BINS, GRID
from writer_features.descriptors.contours import trace
from writer_features.descriptors.ink_kinds import HANDWRITING, WALK, Stops, describe_stops, gather_context, run_layers
from writer_features.pages.clutter import remove_solids
from writer_features.pages.handwriting import WEIGHTS
from writer_features.pages.rules import remove_rules

COLLAGES, DIBCO_SHEETS = 3300, 300
CLEAN_SHEETS = 2, 1, 4  # Of each page of ICDAR 2013, IAM and KHATT.
STOPS_A_SHEET = 600  # Of each kind, at most, so that a crowded page counts no more than another.
TURN_SHARES = np.array([0.55, 0.15, 0.15, 0.15])
HIDDEN, BATCH, BAG = 32, 1024, 24
BYTE = 127  # Features are held as whole numbers, this many times as large.
NO_TURN, ANY_TURN = -1, 4  # No handwriting; and handwriting of which the network should not know the way up.


class Example(NamedTuple):
    stops: Stops
    kinds: np.ndarray
    turns: np.ndarray
    drawn: np.ndarray  # The stops that train.


def examples_of(sheets: Iterable[Sheet], rng: np.random.Generator) -> list[Example]:
    """Each sheet is turned at random, and cleaned as preparation does it."""
    examples = []
    for sheet in sheets:
        quarters = rng.choice(4, p=TURN_SHARES)
        ink, kinds, oriented = (np.rot90(own, quarters) for own in sheet)
        contours = trace(remove_rules(remove_solids(np.ascontiguousarray(ink))))
        if len(contours.points) > 150:
            stops = describe_stops(contours)
            kinds, oriented = (own[*stops.positions.T[::-1]] for own in (kinds, oriented))
            turns = np.where(kinds == HANDWRITING, np.where(oriented, quarters, ANY_TURN), NO_TURN)
            drawn = [rng.permutation(np.flatnonzero(kinds == own))[:STOPS_A_SHEET] for own in set(kinds) - {UNKNOWN}]
            stops = stops._replace(features=np.rint(stops.features * BYTE).clip(-BYTE, BYTE).astype(np.int8))
            examples += [Example(stops, kinds, turns, np.concatenate(drawn))] if drawn else []
    return examples


def make_examples() -> list[Example]:
    def task(seed: int, make: Callable[..., Iterable[Sheet]], *arguments: object) -> list[Example]:
        cv2.setNumThreads(1)
        return examples_of(make(*arguments, rng := np.random.default_rng(seed)), rng)

    tasks = [(archive_sheets, *page) for page in archive_pages()]
    for pages, count in zip(clean_pages(), CLEAN_SHEETS, strict=True):
        tasks += [(partial(clean_sheets, count=count), page) for page in pages]
    for make, count in ((collage, COLLAGES), (dibco_sheet, DIBCO_SHEETS)):
        tasks += [(lambda rng, make=make: (make(rng) for _ in range(10)),)] * (count // 10)
    return [own for part in Parallel(-1)(delayed(task)(seed, *own) for seed, own in enumerate(tasks)) for own in part]


def perceptron(*widths: int, last_is_linear: bool = True) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[: -1 if last_is_linear else None])


def optimize(network: nn.Module, loss: Callable[[], torch.Tensor], steps: int, rate: float = 5e-3) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()


def arrays_of(network: nn.Module, stage: str) -> dict[str, np.ndarray]:
    return {f"{stage}.{name}": own.numpy() for name, own in network.state_dict().items()}


def train_kinds(examples: Sequence[Example]) -> dict[str, np.ndarray]:
    """One stage after the other."""

    def column(of: Callable[[Example], np.ndarray]) -> torch.Tensor:
        return torch.from_numpy(np.concatenate([of(own)[own.drawn] for own in examples]))

    def learn(network: nn.Module, features: torch.Tensor, steps: int, smoothing: float, unit: int = 1) -> None:
        def loss() -> torch.Tensor:
            rows = torch.randint(len(kinds), (BATCH,))
            return nn.functional.cross_entropy(
                network(features[rows].float() / unit), kinds[rows], label_smoothing=smoothing
            )

        optimize(network, loss, steps)

    def context_of(example: Example) -> np.ndarray:
        hidden = run_layers(example.stops.features / np.float32(BYTE), weights, "stop")
        return gather_context(hidden, example.stops).astype(np.float16)

    kinds = column(lambda own: own.kinds.astype(int))
    first = perceptron(examples[0].stops.features.shape[1], 192, 96, HIDDEN, last_is_linear=False)
    learn(nn.Sequential(first, nn.Linear(HIDDEN, 3)), column(lambda own: own.stops.features), 24_000, 0, BYTE)
    weights = arrays_of(first, "stop")
    second = perceptron(context_of(examples[0]).shape[1], 64, 32, 3)
    learn(second, column(context_of), 8000, smoothing=0.01)
    return weights | arrays_of(second, "context")


def quarter_turn(length: int) -> np.ndarray:
    """The matrix that makes a stop's features those that it has on a page turned a quarter anticlockwise."""
    windows, cosines, sines, sizes = np.hsplit(np.eye(length), length - 4 - len(WALK) * np.array([2, 1, 0]))
    turned = np.roll(np.rot90(windows.reshape(length, -1, GRID, GRID, BINS), 1, (2, 3)), -BINS // 4, 4)
    return np.hstack([turned.reshape(length, -1), sines, -cosines, sizes[:, [0, 2, 1, 3]]])


def train_turn(examples: Sequence[Example]) -> dict[str, np.ndarray]:
    """One network scores how upright a stop looks, under each of the four turns. So it favours none of them.

    It learns from the mean over several stops of a sheet, as it will be used.
    """
    found = [(own, turn, own.drawn[own.turns[own.drawn] == turn]) for own in examples for turn in range(ANY_TURN + 1)]
    bags = [(own.stops.features[rows], turn) for own, turn, rows in found if len(rows) >= 2 * BAG]
    features, counts = (
        torch.from_numpy(np.concatenate([own for own, _ in bags])),
        torch.tensor([len(b[0]) for b in bags]),
    )
    targets = torch.vstack([torch.eye(4), torch.full((4,), 0.25)])[[turn for _, turn in bags]]
    starts, quarter = counts.cumsum(0) - counts, quarter_turn(features.shape[1])
    back = torch.tensor(
        np.stack([np.linalg.matrix_power(quarter, -turn % 4) for turn in range(4)]), dtype=torch.float32
    )
    network = perceptron(features.shape[1], 96, 32, 1)

    def first_weights() -> torch.Tensor:
        return network[0].weight @ back.mT

    def loss() -> torch.Tensor:
        chosen = torch.randint(len(bags), (64,))
        stops = features[starts[chosen, None] + (torch.rand(64, BAG) * counts[chosen, None]).long()] / BYTE
        hidden = (stops @ first_weights().flatten(0, 1).T).unflatten(-1, (4, -1)) + network[0].bias
        return nn.functional.cross_entropy(network[1:](hidden)[..., 0].mean(1) * BAG**0.5, targets[chosen])

    optimize(network, loss, 4000, rate=8e-3)
    # The four side by side are one plain network.
    joined = {
        n: np.tile(own, 4) if own.ndim == 1 else np.kron(np.eye(4), own)
        for n, own in arrays_of(network, "turn").items()
    }
    return joined | {"turn.0.weight": first_weights().flatten(0, 1).detach().numpy()}


def train(examples: Sequence[Example], file: Path) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        weights = train_kinds(examples) | train_turn(examples)
    np.savez_compressed(file, **{name: own.astype(np.float16) for name, own in weights.items()})


if __name__ == "__main__":
    train(make_examples(), WEIGHTS)
