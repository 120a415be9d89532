"""What a collection holds."""

from dataclasses import dataclass

from writer_features.collection.database import Database
from writer_features.migrations.model_1 import REFIT_ADVICE

SMALLEST_FIT = 40  # The pages that the built-in model counts as.
OUTGROWN, ENOUGH = 4, 400  # A model is outgrown by four times its pages, unless it was fitted on enough.


@dataclass(frozen=True)
class Summary:
    """The state of a collection.

    Attributes
    ----------
    pages, writers : int
        How many pages it holds, and how many writers they name.
    model : {"built-in", "fitted", "given"}
    fitted_on : int
        The number of the model's training pages.
    outgrown : bool
        Whether `refit` is due.
    skipped : dict of str
        Pages that keep their record but cannot be searched, each with the reason.
    duplicates : list of list of str
        The names of pages that hold one image.
    advice : str or None
        What `refit` would gain, if an earlier release made the model.
    other_hands : int
        How many samples it holds besides each page's main hand.
    """

    pages: int
    writers: int
    model: str
    fitted_on: int
    outgrown: bool
    skipped: dict[str, str]
    duplicates: list[list[str]]
    advice: str | None
    other_hands: int


def summarize_collection(database: Database) -> Summary:
    with database.reading() as held:
        (origin, fitted_on), (pages, writers, other_hands) = held.model_origin(), held.counts()
        outgrown = origin != "given" and fitted_on < ENOUGH and pages >= OUTGROWN * max(fitted_on, SMALLEST_FIT)
        advice = REFIT_ADVICE if held.predates_handwriting_step() else None
        return Summary(
            pages, writers, origin, fitted_on, outgrown, held.skipped(), held.duplicates(), advice, other_hands
        )
