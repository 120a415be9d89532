"""Routes that change the collection. `Guard` has checked their token."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, Request
from pydantic import Field

from writer_features.collection import boxes, edits
from writer_features.errors import CollectionError
from writer_features.pages.sample import Box
from writer_features.web.listing import Json
from writer_features.web.state import Server


def _writable(server: Server) -> None:
    server.store.database.check_writable()


router = APIRouter(prefix="/edits", dependencies=[Depends(_writable)])
Text = Annotated[str, Body(embed=True)]
Hand = Annotated[int, Body(embed=True)]
MaybeHand = Annotated[int | None, Body(embed=True)]
Pixels = Annotated[int, Field(ge=0, lt=10**6)]


@router.post("/name")
def name(server: Server, hand: Hand, name: Text) -> Json:
    return {"hand": edits.name_hand(server.store.database, hand, name)}


@router.post("/merge")
def merge(server: Server, hand: Hand, into: Hand) -> Json:
    return {"hand": edits.merge_hands(server.store.database, [into, hand])}


@router.post("/move")
async def move(
    request: Request,
    server: Server,
    page: Text,
    to: MaybeHand = None,
    region: Annotated[tuple[Pixels, Pixels, Pixels, Pixels] | None, Body()] = None,
) -> Json:
    def work() -> Json:
        if region is None:
            return {"hand": edits.move_samples(server.store.database, [page], to)}
        number = server.opened.model_number
        return {"hand": boxes.move_box(server.store, page, Box(*region), to, server.model, number, server.run)}

    await server.clustered(request)
    return await server.in_turn(request, work)


@router.post("/note")
def note(server: Server, text: Text, page: Annotated[str | None, Body()] = None, hand: MaybeHand = None) -> Json:
    edits.write_note(server.store.database, text, page=page, hand=hand)
    return {}


@router.post("/undo")
async def undo(request: Request, server: Server, expected: Text) -> Json:
    """`expected` is what the button said: another tab may have made an edit since."""

    def work() -> Json:
        with server.store.reading() as held:
            if (last := held.last_edit()) and last.description != expected:
                raise CollectionError(f"The last edit is now {last.description}. Nothing was undone.")
        return {"undone": boxes.undo(server.store, server.model, server.opened.model_number, server.run)}

    return await server.in_turn(request, work)


@router.post("/cluster")
async def cluster(request: Request, server: Server) -> Json:
    await server.in_turn(request, server.cluster)
    return {}
