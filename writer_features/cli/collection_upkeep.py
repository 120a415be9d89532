"""The `collection` commands: upkeep, and the user's own word on the hands."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from typer import Argument, Option, Typer

import writer_features as api
from writer_features.cli.options import Folder, Json, OwnModel, Region, rectangle, with_shared_options
from writer_features.cli.output import show, show_json, summary_lines
lazy from writer_features.collection.summary import Summary

app = Typer()
upkeep = Typer(no_args_is_help=True, help="Look after a collection, and name, merge and correct its hands.")
app.add_typer(upkeep, name="collection")

Names = Annotated[
    list[str], Argument(metavar="PAGE", help="Names, as `search` and `collection info --pages` print them.")
]
Replace = Annotated[
    bool, Option("--replace", help="Go on even if that merges two hands by a name, or loses a name or a note.")
]
Expected = Annotated[
    int | None, Argument(metavar="[EDIT]", help="Its number, as `collection history` gives it: act on no other.")
]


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
        show(*(name + f"  ({writer})" * bool(writer) for name, writer in listed.items()), *summary_lines(opened.info()))


@upkeep.command()
def remove(names: Names, collection: Folder, replace: Replace = False, json: Json = False) -> None:
    """Remove pages, and the collection's copies of their files."""
    api.Collection(collection).remove(names, replace=replace)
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


@upkeep.command()
def name(
    hand: Annotated[int, Argument(metavar="HAND", help="Its number, as `cluster` gives it.")],
    writer: Annotated[str, Argument(metavar="NAME", help="'' for none.")],
    collection: Folder,
    replace: Replace = False,
    json: Json = False,
) -> None:
    """Name a hand. Searches then answer with that name."""
    _show_hand(api.Collection(collection).name(hand, writer, replace=replace), json)


@upkeep.command()
def merge(
    hands: Annotated[list[int], Argument(metavar="HAND", help="Their numbers. The first stays.")],
    collection: Folder,
    replace: Replace = False,
    json: Json = False,
) -> None:
    """Make two or more hands one."""
    _show_hand(api.Collection(collection).merge(hands, replace=replace), json)


@upkeep.command()
@with_shared_options
def move(
    names: Names,
    collection: Folder,
    to: Annotated[int | None, Option(metavar="HAND", help="The hand that they join. Default: a new one.")] = None,
    region: Region = None,
    replace: Replace = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Move pages, or a region of one, out of their hand. A region over an earlier one corrects its outline."""
    _show_hand(api.Collection(collection).move(names, to, region=rectangle(region), replace=replace, **options), json)


@upkeep.command()
def note(
    text: Annotated[str, Argument(metavar="TEXT", help="'' removes the note.")],
    collection: Folder,
    page: Annotated[str | None, Option("--page", metavar="PAGE", help="The page that it is about.")] = None,
    hand: Annotated[int | None, Option("--hand", metavar="HAND", help="The hand that it is about.")] = None,
    json: Json = False,
) -> None:
    """Set the note on a page or on a hand."""
    api.Collection(collection).note(text, page=page, hand=hand)
    _show_result(
        {"page": page, "hand": hand, "note": text}, "The note is stored." if text else "The note is removed.", json
    )


@upkeep.command()
@with_shared_options
def undo(collection: Folder, edit: Expected = None, json: Json = False, **options: Any) -> None:
    """Take back the last name, merge, move, note or relabel."""
    undone = api.Collection(collection).undo(edit, **options)
    _show_result({"undone": undone}, f"Undone: {undone}. `collection redo` makes it again.", json)


@upkeep.command()
@with_shared_options
def redo(collection: Folder, edit: Expected = None, json: Json = False, **options: Any) -> None:
    """Make the edit again that was undone last."""
    redone = api.Collection(collection).redo(edit, **options)
    _show_result({"redone": redone}, f"Redone: {redone}.", json)


@upkeep.command()
def history(collection: Folder, json: Json = False) -> None:
    """List the edits, the oldest first."""
    edits = api.Collection(collection).history()
    if json:
        show_json(list(map(asdict, edits)))
        return
    for edit in edits:
        time = f"{datetime.fromisoformat(edit.time).astimezone():%Y-%m-%d %H:%M}" if edit.time else ""
        show(f"{edit.id:>4}  {time:16}  {edit.description}" + " (undone)" * (edit.state != "done"))
    show(*["There are no edits yet."] * (not edits))


def _show_hand(hand: int, json: bool) -> None:
    _show_result({"hand": hand}, f"Now in hand {hand}. `collection undo` takes that back.", json)


def _show_result(result: dict[str, Any], line: str, json: bool) -> None:
    if json:
        show_json(result)
    else:
        show(line)


def _show_summary(summary: Summary, json: bool) -> None:
    if json:
        show_json(asdict(summary))
    else:
        show(*summary_lines(summary))
