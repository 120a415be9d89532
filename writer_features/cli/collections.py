"""Commands for those who search: index, search, compare, cluster and serve."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import writer_features as api
from writer_features.cli.options import (
    Data,
    Folder,
    Json,
    Labels,
    OutFolder,
    OwnModel,
    Region,
    Strictness,
    rectangle,
    with_shared_options,
)
from writer_features.cli.output import listed_lines, show, show_json, skipped_lines, summary_lines
lazy from writer_features.collection.search import Answer
lazy from writer_features.report.tables import plain_table
lazy from writer_features.report.wording import error_line, exhibit_line
lazy from writer_features.web import server

app = Typer()


@app.command()
@with_shared_options
def index(
    data: Data, collection: Folder, model: OwnModel = None, labels: Labels = "auto", json: Json = False, **options: Any
) -> None:
    """Make a searchable collection, or add to it. It needs neither labels nor a model.

    The labels of a plain folder count only with --labels folders or --labels names.
    """
    indexed = api.index(data, collection, model=model, labels=labels, **options)
    if json:
        show_json(asdict(indexed))
    else:
        counts = f"Added: {len(indexed.added)}. There already: {len(indexed.known)}."
        changes = {
            "Encoded anew": indexed.updated,
            "The data's writer was taken": [f"{name}: {writer}" for name, writer in indexed.relabelled.items()],
            "The data's group was taken": [f"{name}: {group}" for name, group in indexed.regrouped.items()],
            "Conflicts, in which the page keeps its writer": [
                f"{name}: {why}" for name, why in indexed.conflicts.items()
            ],
        }
        show(*(line for heading, entries in changes.items() for line in listed_lines(heading, entries)))
        show(*skipped_lines(indexed.skipped), counts, *summary_lines(indexed.collection))


@app.command()
@with_shared_options
def search(
    images: Annotated[list[Path], Argument(metavar="IMAGE", help="Images, PDFs or folders. FILE#N is one page.")],
    collection: Folder,
    top: Annotated[int, Option(metavar="N", help="Hits for each query.")] = 10,
    region: Region = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Find the nearest pages and writers. The query itself is left out."""
    found = api.search(images, collection, top=top, region=rectangle(region), **options)
    if json:
        show_json([asdict(answer) for answer in found.answers])
        return
    for answer in found.answers:
        for part in (answer, *answer.other_hands):
            _show_answer(part)
    show(
        *skipped_lines(found.skipped),
        "Evidence: +1 is ten to one for the same hand, and −1 ten to one against. * marks what would make a match.",
    )


@app.command()
@with_shared_options
def compare(
    questioned: Annotated[Path, Argument(metavar="A", help="The questioned page. FILE#N is one page of a file.")],
    known: Annotated[list[Path], Argument(metavar="B", help="Known samples of one writer: images or folders.")],
    model: OwnModel = None,
    region: Region = None,
    out: Annotated[Path | None, Option(metavar="FILE.html", help="Write a printable report.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Weigh the evidence that two samples share a writer.

    A likelihood ratio needs a --model that was fitted with labelled writers.
    """
    comparison = api.compare(questioned, known, model=model, region=rectangle(region), out=out, **options)
    if json:
        show_json(asdict(comparison))
    else:
        shares = " + ".join(f"{name} {share:.3f}" for name, share in comparison.shares.items())
        report = f"Report: {out}" if out else "For a printable report, give --out FILE.html."
        each = [f"  {known.name}: {exhibit_line(known)}" for known in comparison.known if len(comparison.known) > 1]
        show(
            comparison.conclusion,
            comparison.statement,
            *each,
            *(f"Warning: {warning}" for warning in comparison.warnings),
        )
        show(*filter(None, [error_line(comparison)]), f"Similarity: {comparison.score:.3f} ({shares})", report)


@app.command()
@with_shared_options
def cluster(
    collection: Folder,
    out: OutFolder = Path("out/clusters"),
    strictness: Strictness = 0,
    ignore_labels: Annotated[bool, Option("--ignore-labels", help="Group by the handwriting alone.")] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Group the pages into hands, without being told how many. A named writer's pages stay together."""
    hands = api.cluster(collection, out=out, strictness=strictness, use_labels=not ignore_labels, **options)
    if json:
        details: dict[str, Any] = {"confidence": hands.confidence, "near": list(map(asdict, hands.near))}
        details |= {"ids": hands.ids, "names": hands.names, "notes": hands.notes, "page_notes": hands.page_notes}
        details |= {"disagreements": hands.disagreements, "skipped": hands.skipped}
        show_json({"clusters": hands, "csv": out / "clusters.csv", "sheet": out / "clusters.html", **details})
    else:
        single, unsure = (
            sum(len(hand) == 1 for hand in hands),
            sum(confidence < 0.8 for confidence in hands.confidence.values()),
        )
        near = [f"hands {pair.hands[0]} and {pair.hands[1]}: {pair.probability:.0%}" for pair in hands.near]
        show(*listed_lines("Nearly one hand", near, most=5), *skipped_lines(hands.skipped))
        show(*listed_lines("The handwriting speaks against these labels", hands.disagreements, most=20))
        show(f"Hands: {len(hands)}. With a single page: {single}. Pages whose place is under 80% sure: {unsure}.")
        show(f"Table: {out / 'clusters.csv'}", f"Contact sheet: {out / 'clusters.html'}")


@app.command()
@with_shared_options
def serve(
    collection: Folder,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    json: Json = False,
    **options: Any,
) -> None:
    """Search in a web page that only this computer can reach."""

    def announce(url: str) -> None:
        if json:
            show_json({"url": url})
        else:
            show(f"Open {url} (Ctrl-C stops it)")

    server.serve(collection, port, announce, **options)


def _show_answer(answer: Answer) -> None:
    show(f"{answer.query}{_place(answer.box)}: {answer.verdict}. {answer.warning or ''}")
    rows = [
        [
            hit.page + _place(hit.box),
            hit.writer or "",
            "*" * bool(hit.convincing),
            f"{hit.score:.1f}",
            f"{hit.evidence:+.1f}",
            *(f"{n:.3f}" for n in (hit.similarity, *hit.shares.values())),
        ]
        for hit in answer.hits
    ]
    if rows:
        show(
            plain_table(
                ["Page", "Writer", "", "Score", "Evidence", "Similarity", *answer.hits[0].shares], rows, labels=2
            )
        )
    writers = ", ".join(f"{hit.writer} ({hit.evidence:+.1f})" for hit in answer.writers[:5])
    show(*[f"Likeliest writers: {writers}"] * bool(writers), "")


def _place(box: tuple[int, ...] | None) -> str:
    return f" at {','.join(map(str, box))}" if box else ""
