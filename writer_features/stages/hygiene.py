"""What would make a score misleading: copies of one image, pages seen in training, and too little writing."""

import numpy as np

from writer_features.datasets.dataset import counted
from writer_features.retrieval.metrics import blocks, components, number_labels
from writer_features.settings import Settings
from writer_features.stages.encode import Encoded
from writer_features.stages.model import Model
from writer_features.stages.prepare import weights_files
from writer_features.stages.run import Run

FEWEST_LETTERS = 30
SAME_IMAGE = 0.93  # Correlation of fingerprints.
LIKELY_SAME = 0.7  # Enough for a warning. Different pages stay below 0.55, and only scraps of a line come higher.


def find_copies(fingerprints: np.ndarray, others: np.ndarray, least: float = SAME_IMAGE) -> np.ndarray:
    """(pairs, 2) rows of `fingerprints` and of `others` that show the same image."""
    rows = blocks(len(fingerprints), len(others))
    return np.vstack(
        [np.argwhere(fingerprints[block] @ others.T > least) + np.array([block.start, 0]) for block in rows]
    )


def label_pages(encoded: Encoded) -> tuple[np.ndarray, np.ndarray, list[list[str]]]:
    """The pages' writers and groups as numbers, and the sets of duplicates. Duplicates share a group."""
    pages = encoded.pages
    copies = find_copies(encoded.fingerprints, encoded.fingerprints)
    declared = number_labels([page.group for page in pages])
    to_first_of_group = np.column_stack([np.arange(len(pages)), np.unique(declared, return_index=True)[1][declared]])
    images = components(copies, len(pages))
    repeated = np.flatnonzero(np.bincount(images) > 1)
    duplicates = [[pages[row].name for row in np.flatnonzero(images == image)] for image in repeated]
    groups = components(np.vstack([copies, to_first_of_group]), len(pages))
    return number_labels([page.writer for page in pages]), groups, duplicates


def report_overlap(encoded: Encoded, model: Model, run: Run) -> None:
    if shared := sorted({page.writer for page in encoded.pages if page.writer} & set(model.writers)):
        run.note(
            f"Training and test share {counted(len(shared), 'writer')} ({examples(shared)}). "
            "Unless these are different people under one label, the scores are too good.",
            warning=True,
        )
    _report_seen(encoded, model.fingerprints.astype(np.float32), "The model was fitted", run)


def report_trained_pages(encoded: Encoded, settings: Settings, run: Run) -> None:
    for source, file in weights_files(settings).items():
        if source in settings.sources:
            from writer_features.deep.storage import training_pages

            _report_seen(encoded, training_pages(file), f"The weights of the source {source} were trained", run)


def _report_seen(encoded: Encoded, fingerprints: np.ndarray, subject: str, run: Run) -> None:
    if len(seen := np.unique(find_copies(encoded.fingerprints, fingerprints, LIKELY_SAME)[:, 0])):
        names = examples([encoded.pages[row].name for row in seen])
        run.note(f"{subject} on {counted(len(seen), 'page')} of the test set ({names}).", warning=True)


def warn_of_little_writing(encoded: Encoded, run: Run) -> None:
    if short := [page.name for page, n in zip(encoded.pages, encoded.letters, strict=True) if n < FEWEST_LETTERS]:
        run.note(
            f"Too little writing to trust, under about {FEWEST_LETTERS} letters: "
            f"{counted(len(short), 'page')} ({examples(short)}).",
            warning=True,
        )


def examples(names: list[str]) -> str:
    return ", ".join(names[:3]) + (", …" if len(names) > 3 else "")
