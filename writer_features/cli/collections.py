"""Commands for those who search: index, search, compare, cluster, serve, and a collection's upkeep."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option, Typer

import writer_features as api
from writer_features.cli.options import Data, Json, Labels, OutFolder, with_shared_options
from writer_features.cli.output import listed_lines, show, show_json, skipped_lines

if TYPE_CHECKING:
    from writer_features.collection.summary import Summary

app = Typer()
upkeep = Typer(no_args_is_help=True, help="Look after a collection.")
app.add_typer(upkeep, name="collection")

Folder = Annotated[Path, Option("--collection", metavar="DIR", help="The collection's folder.", show_default=False)]
OwnModel = Annotated[Path | None, Option("--model", metavar="MODEL", help="A file from `fit`.")]
Region = Annotated[
    str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Only this part of the questioned page, in pixels.")
]
Names = Annotated[
    list[str], Argument(metavar="PAGE", help="Names, as `search` and `collection info --pages` print them.")
]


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
        show(*skipped_lines(indexed.skipped), counts, *_summary_lines(indexed.collection))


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
    from writer_features.report.tables import plain_table

    found = api.search(images, collection, top=top, region=_rectangle(region), **options)
    if json:
        show_json([asdict(answer) for answer in found.answers])
        return
    for answer in found.answers:
        show(f"{answer.query}: {answer.verdict}. {answer.warning or ''}")
        rows = [
            [
                hit.page,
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
    from writer_features.report.tables import error_line, exhibit_line

    comparison = api.compare(questioned, known, model=model, region=_rectangle(region), out=out, **options)
    if json:
        show_json(asdict(comparison))
    else:
        shares = " + ".join(f"{name} {share:.3f}" for name, share in comparison.shares.items())
        report = f"Report: {out}" if out else "For a printable report, give --out FILE.html."
        each = [f"  {known.name}: {exhibit_line(known)}" for known in comparison.known if len(comparison.known) > 1]
        show(comparison.statement, *each, *(f"Warning: {warning}" for warning in comparison.warnings))
        show(*filter(None, [error_line(comparison)]), f"Similarity: {comparison.score:.3f} ({shares})", report)


@app.command()
@with_shared_options
def cluster(
    collection: Folder,
    out: OutFolder = Path("out/clusters"),
    strictness: Annotated[
        float, Option(metavar="X", help="1 asks for ten times the evidence to join two hands, and -1 for a tenth.")
    ] = 0,
    ignore_labels: Annotated[bool, Option("--ignore-labels", help="Group by the handwriting alone.")] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Group the pages into hands, without being told how many. A named writer's pages stay together."""
    hands = api.cluster(collection, out=out, strictness=strictness, use_labels=not ignore_labels, **options)
    if json:
        details: dict[str, Any] = {"confidence": hands.confidence, "near": list(map(asdict, hands.near))}
        details |= {"disagreements": hands.disagreements, "skipped": hands.skipped}
        show_json({"clusters": hands, "csv": out / "clusters.csv", "sheet": out / "clusters.html", **details})
    else:
        single, unsure = sum(len(hand) == 1 for hand in hands), sum(own < 0.8 for own in hands.confidence.values())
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
    from writer_features.web.server import serve

    def announce(url: str) -> None:
        if json:
            show_json({"url": url})
        else:
            show(f"Open {url} (Ctrl-C stops it)")

    serve(collection, port, announce, **options)


@upkeep.command()
def info(
    collection: Folder, pages: Annotated[bool, Option("--pages", help="List every page.")] = False, json: Json = False
) -> None:
    """Show what a collection holds, and whether it has outgrown its model."""
    opened = api.Collection(collection)
    listed = opened.pages() if pages else {}
    if json:
        show_json(asdict(opened.info()) | ({"names": listed} if pages else {}))
    else:
        show(
            *(name + f"  ({writer})" * bool(writer) for name, writer in listed.items()), *_summary_lines(opened.info())
        )


@upkeep.command()
def remove(names: Names, collection: Folder, json: Json = False) -> None:
    """Remove pages, and the collection's copies of their files."""
    api.Collection(collection).remove(names)
    _show_summary(api.Collection(collection).info(), json)


@upkeep.command()
def relabel(
    names: Names,
    collection: Folder,
    writer: Annotated[str, Option(metavar="NAME", help="The writer. '' for none.")],
    json: Json = False,
) -> None:
    """Set the writer of pages."""
    api.Collection(collection).relabel(dict.fromkeys(names, writer.strip() or None))
    _show_summary(api.Collection(collection).info(), json)


@upkeep.command()
@with_shared_options
def refit(collection: Folder, model: OwnModel = None, json: Json = False, **options: Any) -> None:
    """Fit a new model on the collection's pages, or take --model, and encode every page anew."""
    _show_summary(api.Collection(collection).refit(model, **options), json)


def _rectangle(region: str | None) -> tuple[int, int, int, int] | None:
    try:
        x, y, width, height = map(int, (region or "0,0,0,0").split(","))
    except ValueError as error:
        raise BadParameter("takes four whole numbers, such as 100,250,1200,400", param_hint="--region") from error
    return (x, y, width, height) if region else None


def _show_summary(summary: "Summary", json: bool) -> None:
    if json:
        show_json(asdict(summary))
    else:
        show(*_summary_lines(summary))


def _summary_lines(summary: "Summary") -> list[str]:
    model = summary.model + f", from {summary.fitted_on:,} pages" * bool(summary.fitted_on)
    advice = ["The collection has outgrown its model. Run `writer-features collection refit`."] * summary.outgrown
    advice += filter(None, [summary.advice])
    kept = listed_lines("Kept, but not searched", [f"{name}: {reason}" for name, reason in summary.skipped.items()])
    kept += listed_lines("Kept, though they hold one image", [" = ".join(names) for names in summary.duplicates])
    return [*kept, f"Pages: {summary.pages:,}. Named writers: {summary.writers:,}. Model: {model}.", *advice]
