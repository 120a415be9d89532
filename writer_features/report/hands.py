"""A collection's hands as a table, and as a contact sheet."""

from writer_features.collection.overview import Hands
from writer_features.collection.store import Store
from writer_features.datasets.csv_text import to_csv
from writer_features.errors import PageError
from writer_features.execution.run import Run, attempt
from writer_features.outputs import OutputFolder
from writer_features.pages.sample import Geometry, Sample
from writer_features.report.images import data_url, encode_jpeg, strip
from writer_features.report.templating import TEMPLATES

SHOWN_OF_A_HAND = 12
COLUMNS = "page cluster writer confidence hand_name hand_note note pinned x y width height"


def hands_csv(hands: Hands, *, for_excel: bool = False) -> str:
    """The column `cluster` has the hand's identifier."""
    rows = (
        [
            member.name,
            hand,
            member.writer,
            member.confidence,
            hands.names.get(hand),
            hands.notes.get(hand),
            member.note,
            bool(member.pinned),
            *(member.box or [None] * 4),
        ]
        for hand, members in zip(hands.ids, hands.members, strict=True)
        for member in members
    )
    return to_csv([COLUMNS.split(), *rows], for_excel=for_excel)


def write_hands(out: OutputFolder, store: Store, hands: Hands, run: Run) -> None:
    out.write_text("clusters.csv", hands_csv(hands))
    doubtful = (
        sorted(members, key=lambda member: member.confidence or 0)[:SHOWN_OF_A_HAND] for members in hands.members
    )
    shown = [sorted(members, key=lambda member: member.id) for members in doubtful]
    with store.reading() as held:
        samples = held.samples([member.id for members in shown for member in members])
        tasks = [(sample, held.geometry(id_)) for id_, sample in samples.items()]
    pictures = dict(zip(samples, run.map_threads(_picture, tasks), strict=True))
    page = TEMPLATES.get_template("hands.html").render(
        title=store.folder.name, hands=hands, shown=shown, pictures=pictures
    )
    out.write_text("clusters.html", page)


def _picture(sample: Sample, geometry: Geometry | None) -> str | None:
    pixels = attempt(strip, sample.page, geometry) if geometry else PageError()
    return None if isinstance(pixels, PageError) else data_url(encode_jpeg(pixels, quality=75), "jpeg")
