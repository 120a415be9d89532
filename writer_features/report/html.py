"""The benchmark's report: one HTML file that needs no other."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from writer_features.errors import PageError
from writer_features.evaluation.benchmark import Benchmark
from writer_features.evaluation.regimes import legend
from writer_features.pages.sample import Sample
from writer_features.pages.scan import load_scan
from writer_features.recipes import to_yaml
from writer_features.report import plots, tables

WORST_QUERIES = 6
THUMBNAIL = (720, 520)

TEMPLATES = Environment(
    loader=PackageLoader("writer_features.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def render_report(result: Benchmark, data: Mapping[str, Any]) -> str:
    model = result.models[0]
    rankings = {
        method if regime == "strict" else f"{method}, {regime}": ranking
        for (method, regime), ranking in result.rankings.items()
    }
    return TEMPLATES.get_template("benchmark.html").render(
        result=result,
        versions=data["versions"],
        settings=to_yaml(model.settings),
        legend=legend(model),
        tables=tables,
        cmc=data_url(plots.cmc_curves(rankings, len(result.pages))),
        precision_recall=data_url(plots.precision_recall_curves(rankings)),
        grid=model.grid and data_url(plots.weight_grid(model.grid, model.settings.sources)),
        tippett=result.log_ratios and data_url(plots.tippett(*result.log_ratios)),
        worst=_worst_queries(result),
    )


def data_url(image: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def thumbnail(sample: Sample, size: tuple[int, int] = THUMBNAIL) -> str | None:
    """None if the file has gone since it was encoded."""
    try:
        picture = Image.fromarray(load_scan(sample).grey)
    except PageError:
        return None
    picture.thumbnail(size)
    image = io.BytesIO()
    picture.save(image, "JPEG", quality=75)
    return data_url(image.getvalue(), "jpeg")


def _worst_queries(result: Benchmark) -> list[dict[str, Any]]:
    """Each writer's worst only, or one hard writer would fill the list."""
    ranking = result.final_ranking
    precisions, worst = ranking.average_precision(), dict[str | None, dict[str, Any]]()
    for index in np.argsort(precisions, kind="stable"):
        if precisions[index] == 1 or len(worst) == WORST_QUERIES:
            break
        query = result.pages[ranking.queries[index]]
        if query.writer not in worst:
            shown = {
                "Query": query,
                "Nearest wrong hit": result.pages[ranking.best_wrong[index]],
                f"Missed match, at rank {ranking.ranks[ranking.starts[index + 1] - 1]}": result.pages[
                    ranking.worst_match[index]
                ],
            }
            pages = [(role, page, thumbnail(page)) for role, page in shown.items()]
            worst[query.writer] = {
                "precision": 100 * precisions[index],
                "first_rank": ranking.first_ranks[index],
                "pages": pages,
            }
    return list(worst.values())
