"""Routes that list what a collection holds: its pages, its hands, its volume, and what was skipped."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from writer_features.collection import log
from writer_features.collection.overview import Member, Overview
from writer_features.collection.regions import read_region
from writer_features.pages.sample import Outline
from writer_features.report.hands import hands_csv
from writer_features.text import clean_text, searchable
from writer_features.web.guard import has_token
from writer_features.web.state import GoneError, Server

router = APIRouter()
LISTED, HANDS_LISTED, SHOWN_OF_A_HAND, MOST_REMARKS = 48, 20, 4, 50
Start = Annotated[int, Query(ge=0)]
Json = dict[str, Any]


def card(member: Member, overview: Overview) -> Json:
    return {
        "id": str(member.id),
        "page": member.name,
        "writer": member.writer,
        "hand": member.hand,
        "handName": overview.names.get(member.hand or 0),
        "confidence": member.confidence,
        "note": member.note,
        "skipped": member.skipped,
    }


@router.get("/collection")
def collection(request: Request, server: Server) -> Json:
    overview, is_read_only = server.overview(), server.store.database.is_read_only
    with server.store.reading() as held:
        steps = {"undo": log.to_undo(held), "redo": log.to_redo(held)}
    return {
        "title": clean_text(server.store.folder.name),
        "version": overview.version,
        "skipped": len(overview.skipped),
        "readOnly": is_read_only,
        "editable": not is_read_only and has_token(request.headers, server.token),
        "steps": steps,
    }


@router.get("/pages")
def pages(server: Server, containing: str = "", start: Start = 0) -> Json:
    overview = server.overview()
    found = [
        member
        for member in overview.members.values()
        if member.parent is None and _has(containing, member.name, member.writer, member.note)
    ]
    return _part([card(member, overview) for member in found[start : start + LISTED]], found, LISTED)


@router.get("/pages/{id_}")
def page(id_: str, server: Server) -> Json:
    """A sample, and all that its page has."""
    sample, overview = server.sample(id_), server.overview()
    if (member := overview.members.get(int(id_) if id_.isdigit() else 0)) is None:
        return {"id": id_, "page": sample.name, "samples": [], "isUpload": True}
    main, members = member.parent or member.id, overview.members.values()
    samples = [
        card(member, overview) | {"polygons": _polygons(member)}
        for member in members
        if main in (member.id, member.parent)
    ]
    order = [member.id for member in members if member.parent is None]
    at = order.index(main)
    neighbours = {"previous": order[at - 1 : at], "next": order[at + 1 : at + 2]}
    return card(member, overview) | neighbours | {"samples": samples, "version": overview.version}


@router.get("/hands")
async def hands(request: Request, server: Server, containing: str = "", start: Start = 0) -> Json:
    overview = await server.clustered(request)
    found = [
        hand
        for hand in overview.by_hand
        if _has(containing, f"hand {hand}", overview.names.get(hand), overview.notes.get(hand))
    ]
    listed = [_hand(hand, overview, 0, SHOWN_OF_A_HAND) for hand in found[start : start + HANDS_LISTED]]
    return _part(listed, found, HANDS_LISTED) | {
        "version": overview.version,
        "near": _near(overview)[:MOST_REMARKS],
        "disagreements": overview.disagreements[:MOST_REMARKS],
        "export": server.offer(lambda: hands_csv(overview.hands(), for_excel=True), f"hands-{overview.version}"),
    }


@router.get("/hands/{hand}")
async def hand(hand: int, request: Request, server: Server, start: Start = 0) -> Json:
    overview = await server.clustered(request)
    if hand not in overview.by_hand:
        raise GoneError(f"There is no hand {hand}. It may have been merged into another.")
    near = [pair for pair in _near(overview) if hand in pair["hands"]]
    return _hand(hand, overview, start, LISTED) | {"near": near[:MOST_REMARKS], "version": overview.version}


@router.get("/volume")
async def volume(request: Request, server: Server) -> Response:
    overview, leaves = await server.clustered(request), dict[int, Json]()
    for member in overview.members.values():
        if member.parent is None:
            leaves[member.id] = card(member, overview) | {"others": []}
        elif member.hand:
            leaves[member.parent]["others"].append(member.hand)
    return JSONResponse(list(leaves.values()))  # FastAPI's own conversion would take most of a second.


@router.get("/skipped")
def skipped(server: Server, start: Start = 0) -> Json:
    found = list(server.overview().skipped.items())
    return _part([{"page": name, "reason": reason} for name, reason in found[start : start + 500]], found, 500)


@router.get("/history")
def history(server: Server, start: Start = 0) -> Json:
    with server.store.reading() as held:
        edits = log.history(held)[::-1]
    return _part(list(map(asdict, edits[start : start + 200])), edits, 200)


@router.get("/exports/{key}")
def export(key: str, server: Server) -> Response:
    return Response(server.export(key), media_type="text/csv")


def _hand(hand: int, overview: Overview, start: int, count: int) -> Json:
    members = overview.by_hand[hand]
    about = {"hand": hand, "name": overview.names.get(hand), "note": overview.notes.get(hand)}
    return about | _part([card(member, overview) for member in members[start : start + count]], members, count)


def _near(overview: Overview) -> list[Json]:
    return [
        asdict(pair) | {"names": list(map(overview.names.get, pair.hands))}
        for pair in overview.near
        if all(hand in overview.by_hand for hand in pair.hands)
    ]


def _part(items: list[Json], found: list, step: int) -> Json:
    return {"items": items, "total": len(found), "step": step}


def _has(words: str, *texts: str | None) -> bool:
    """Whether the texts hold every word, whatever the accents, the case and the punctuation."""
    if not words:
        return True
    text = searchable(" ".join(filter(None, texts)))
    return all(word in text for word in searchable(words).split())


def _polygons(member: Member) -> list:
    if isinstance(region := read_region(member.region), Outline):
        return list(region.polygons)
    if region is None:
        return []
    x, y, width, height = region
    return [[(x, y), (x + width, y), (x + width, y + height), (x, y + height)]]
