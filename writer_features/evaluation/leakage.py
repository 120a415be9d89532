"""What would make a score too good: writers and pages that training and test share, and copies of one image."""

import numpy as np

from writer_features.execution.run import Run
from writer_features.extraction.encode import Usable
from writer_features.model.model import Model
from writer_features.retrieval.duplicates import LIKELY_SAME_PATTERN, find_copies
from writer_features.settings import Settings
from writer_features.sources.protocol import sources_of
from writer_features.text import counted, examples


def report_duplicates(duplicates: list[list[str]], run: Run) -> None:
    if duplicates:
        sets = examples([" = ".join(names) for names in duplicates])
        run.note(
            f"{counted(len(duplicates), 'image')} with duplicates, which never count as hits: {sets}", warning=True
        )


def report_overlap(usable: Usable, model: Model, run: Run) -> None:
    if shared := sorted({sample.writer for sample in usable.samples if sample.writer} & set(model.writers)):
        run.note(
            f"Training and test share {counted(len(shared), 'writer')} ({examples(shared)}). "
            "Unless these are different people under one label, the scores are too good.",
            warning=True,
        )
    _report_seen(usable, model.fingerprints, "The model was fitted", run)


def report_trained_pages(usable: Usable, settings: Settings, run: Run) -> None:
    for name, source in sources_of(settings).items():
        if (fingerprints := source.training_fingerprints()) is not None:
            _report_seen(usable, fingerprints, f"The weights of the source {name} were trained", run)


def _report_seen(usable: Usable, fingerprints: np.ndarray, subject: str, run: Run) -> None:
    if len(seen := np.unique(find_copies(usable.fingerprints, fingerprints, LIKELY_SAME_PATTERN)[:, 0])):
        names = examples([usable.samples[row].name for row in seen])
        run.note(f"{subject} on {counted(len(seen), 'page')} of the test set ({names}).", warning=True)
