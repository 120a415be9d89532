"""Routes for the evidence: a search, the forms and the heat of a pair, and the forms of a hand."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from writer_features.collection.fitting import encode_batch
from writer_features.collection.search import Answer
from writer_features.comparison.forms import Form, explain_pair, typical_forms
from writer_features.datasets.csv_text import to_csv
from writer_features.errors import PageError
from writer_features.pages.sample import Box, Outline, Sample
from writer_features.pages.scan import window_of
from writer_features.report.forms import detail, heat_overlay
from writer_features.report.images import data_url, encode_png
from writer_features.scoring.decision import FEWEST_LETTERS
from writer_features.web.images import colour_pixels
from writer_features.web.listing import Json, card
from writer_features.web.state import AskedRegion, GoneError, Server, ServerState

router = APIRouter()
HITS, SAMPLES_OF_A_HAND = 24, 3
TOO_LITTLE = f"There is too little writing for a verdict. It takes about {FEWEST_LETTERS} letters."
Part = Annotated[int, Query(ge=0, le=20)]  # Which hand of a query: 0 is the main one.


@router.get("/pages/{id_}/search")
async def search(id_: str, request: Request, server: Server, region: AskedRegion) -> list[Json]:
    """An answer for each hand of the query."""

    def work() -> list[Json]:
        sample = server.sample(id_, region)
        if region:
            window_of(
                region._replace(width=1, height=1), colour_pixels(sample)
            )  # Only the next fault is of too little.
        try:
            batch = encode_batch([sample], server.model, server.run)
        except PageError:
            if region is None:
                raise
            return [{"warning": TOO_LITTLE, "verdict": None, "hits": [], "writers": [], "polygons": []}]
        (answer,) = server.searcher().answer(batch, HITS)
        parts = zip([answer, *answer.other_hands], batch.usable.samples, strict=True)
        return [_answer(server, *part) for part in parts]

    return await server.in_turn(request, work)


@router.get("/pages/{id_}/pair/{hit}")
async def pair(id_: str, hit: str, request: Request, server: Server, region: AskedRegion, part: Part = 0) -> Json:
    def work() -> Json:
        samples = [_part_of(server, server.sample(id_, region), part), server.sample(hit)]
        first, second = sides = list(map(server.writing, samples))
        explanation = explain_pair(first, second, server.model)
        shown = []
        for sample, side, scores in zip(samples, sides, explanation.heat, strict=True):
            overlay, to_image = heat_overlay(side.ink, scores)
            heat = {"picture": data_url(encode_png(overlay)), "matrix": to_image[:2].T.ravel().tolist()}
            shown.append(
                {
                    "page": sample.name,
                    "geometry": {k: float(v) for k, v in side.geometry._asdict().items()},
                    "heat": heat,
                }
            )

        def form(shown: Form) -> Json:
            return shown._asdict() | {
                "picture": detail(colour_pixels(samples[shown.sample]), sides[shown.sample].geometry, shown)
            }

        cosine = first.gallery.fused()[0] @ second.gallery.fused()[0]
        return {
            "sides": shown,
            "evidence": float(server.model.evidence.log_ratios(cosine, first.gallery.traits, second.gallery.traits)[0]),
            "isShort": min(side.ink.letters for side in sides) < FEWEST_LETTERS,
            "shared": [list(map(form, pair)) for pair in explanation.shared],
            "differing": [list(map(form, pair)) for pair in explanation.differing],
        }

    return await server.in_turn(request, work)


@router.get("/hands/{hand}/forms")
async def forms(hand: int, request: Request, server: Server) -> list[Json]:
    def work() -> list[Json]:
        if not (members := server.overview().by_hand.get(hand)):
            raise GoneError(f"There is no hand {hand}.")
        members = sorted(members, key=lambda member: (member.parent is not None, -(member.confidence or 0)))[
            :SAMPLES_OF_A_HAND
        ]
        samples = [server.sample(str(member.id)) for member in members]
        writings = list(map(server.writing, samples))
        return [
            {
                "id": str(members[typical.sample].id),
                "page": members[typical.sample].name,
                "x": typical.x,
                "y": typical.y,
            }
            | {"picture": detail(colour_pixels(samples[typical.sample]), writings[typical.sample].geometry, typical)}
            for typical in typical_forms(writings, server.model)
        ]

    return await server.in_turn(request, work)


def _part_of(server: ServerState, sample: Sample, part: int) -> Sample:
    samples = encode_batch([sample], server.model, server.run).usable.samples if part else [sample]
    if part >= len(samples):
        raise GoneError("The page has no such hand.")
    return samples[part]


def _answer(server: ServerState, answer: Answer, sample: Sample) -> Json:
    overview, is_short = server.overview(), answer.warning is not None
    by_name = {member.name: member for member in overview.members.values()}
    shown: dict[str, Any] = asdict(answer) | {"other_hands": None}
    shown["hits"] = [hit | card(by_name[hit["page"]], overview) for hit in shown["hits"] if hit["page"] in by_name]
    shown |= {"verdict": None, "decision": None, "warning": TOO_LITTLE, "writers": []} if is_short else {}
    shown["polygons"] = sample.region.polygons if isinstance(sample.region, Outline) else []
    return shown | {"export": server.offer(lambda: _hits_csv(shown))}


def _hits_csv(answer: Json) -> str:
    columns = "page", "writer", "score", "similarity", "convincing", "evidence", "hand", "note"
    shared = "decision", "verdict", "warning"
    rows = (
        [answer["query"], rank, *map(hit.get, columns), *map(answer.get, shared), *(answer["box"] or [None] * 4)]
        for rank, hit in enumerate(answer["hits"], 1)
    )
    return to_csv([["query", "rank", *columns, *shared, *Box._fields], *rows], for_excel=True)
