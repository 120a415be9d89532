"""How much writing it takes."""

from writer_features.execution.run import Run
from writer_features.extraction.encode import Usable
from writer_features.scoring.decision import FEWEST_LETTERS
from writer_features.text import counted, examples


def warn_of_little_writing(usable: Usable, run: Run) -> None:
    if short := [sample.name for sample, n in zip(usable.samples, usable.letters, strict=True) if n < FEWEST_LETTERS]:
        run.note(
            f"Too little writing to trust, under about {FEWEST_LETTERS} letters: "
            f"{counted(len(short), 'page')} ({examples(short)}).",
            warning=True,
        )
