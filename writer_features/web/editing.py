"""Routes that change the collection. `Guard` has checked their token."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Query, Request
from pydantic import Field

from writer_features.collection import edits
from writer_features.collection.editor import Terms
from writer_features.collection.passages import move_passage
from writer_features.collection.undoing import step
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


def _terms(replace: bool = False, seen: Annotated[int | None, Query(ge=0, lt=2**63)] = None) -> Terms:
    return Terms(replace, seen)


Asked = Annotated[Terms, Depends(_terms)]


@router.post("/name")
def name(server: Server, terms: Asked, hand: Hand, name: Text) -> Json:
    return {"hand": edits.name_hand(server.store.database, hand, name, terms)}


@router.post("/merge")
def merge(server: Server, terms: Asked, hand: Hand, into: Hand) -> Json:
    return {"hand": edits.merge_hands(server.store.database, [into, hand], terms)}


@router.post("/move")
async def move(
    request: Request,
    server: Server,
    terms: Asked,
    page: Text,
    to: MaybeHand = None,
    region: Annotated[tuple[Pixels, Pixels, Pixels, Pixels] | None, Body()] = None,
) -> Json:
    def work() -> Json:
        if region is None:
            return {"hand": edits.move_samples(server.store.database, [page], to, terms)}
        opened = server.opened._replace(run=server.run)
        return {"hand": move_passage(*opened, name=page, box=Box(*region), to=to, terms=terms)}

    await server.clustered(request)
    return await server.in_turn(request, work)


@router.post("/note")
def note(
    server: Server, terms: Asked, text: Text, page: Annotated[str | None, Body()] = None, hand: MaybeHand = None
) -> Json:
    edits.write_note(server.store.database, text, page, hand, terms)
    return {}


@router.post("/step/{verb}")
async def undo_or_redo(
    request: Request, server: Server, verb: Literal["undo", "redo"], edit: Annotated[int, Body(embed=True)]
) -> Json:
    """`edit` is the one that the button named: another tab may have made one since."""
    await server.in_turn(request, lambda: step(*server.opened._replace(run=server.run), verb=verb, expected=edit))
    return {}


@router.post("/cluster")
async def cluster(request: Request, server: Server) -> Json:
    await server.in_turn(request, server.cluster)
    return {}
