"""The benchmark's report: one HTML file that needs no other."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from writer_features.errors import PageError
from writer_features.evaluation.benchmark import Benchmark
from writer_features.evaluation.regimes import REGIMES, legend
from writer_features.pages.sample import Sample
from writer_features.pages.scan import load_scan
from writer_features.recipes import to_yaml
from writer_features.report import plots, tables
from writer_features.report.images import data_url, encode_jpeg
from writer_features.report.templating import TEMPLATES

WORST_QUERIES = 6
THUMBNAIL = (720, 520)


def render_report(result: Benchmark, data: Mapping[str, Any]) -> str:
    model = result.models[0]
    rankings = {
        method if regime == "strict" else f"{method}, {regime}": ranking
        for (method, regime), ranking in result.rankings.items()
    }
    return TEMPLATES.get_template("benchmark.html").render(
        result=result,
        versions=data["versions"],
        settings=to_yaml(result.settings),
        legend=legend(model),
        tables=tables,
        cmc=data_url(plots.cmc_curves(rankings, len(result.pages))),
        precision_recall=data_url(plots.precision_recall_curves(rankings)),
        grid=model.grid and data_url(plots.weight_grid(model.grid, model.settings.sources)),
        tippett=result.log_ratios and data_url(plots.tippett(*result.log_ratios)),
        worst=_worst_queries(result),
        regimes=REGIMES,
        failed=int(np.count_nonzero(result.final_ranking.first_ranks > 1)),
        imperfect=int(np.count_nonzero(result.final_ranking.average_precision() < 1)),
        checksums=[fold.digest() for fold in result.models],
    )


def thumbnail(sample: Sample, size: tuple[int, int] = THUMBNAIL) -> str | None:
    """None if the file has gone since it was encoded."""
    try:
        picture = Image.fromarray(load_scan(sample).grey)
    except PageError:
        return None
    picture.thumbnail(size)
    return data_url(encode_jpeg(np.asarray(picture), quality=75), "jpeg")


def _worst_queries(result: Benchmark) -> list[dict[str, Any]]:
    """Each writer's worst only, or one hard writer would fill the list."""
    ranking = result.final_ranking
    precisions, worst = ranking.average_precision(), dict[str | None, dict[str, Any]]()
    for index in np.argsort(precisions, kind="stable"):
        if precisions[index] == 1 or len(worst) == WORST_QUERIES:
            break
        query = result.pages[row := ranking.queries[index]]
        if query.writer not in worst:
            scores, ranks = (
                result.scores(slice(row, row + 1))[0],
                ranking.ranks[slice(*ranking.starts[index : index + 2])],
            )
            wrong_rank = 1 + np.count_nonzero(ranks == np.arange(1, len(ranks) + 1))
            shown = {
                "Query": row,
                f"Best hit by another writer: rank {wrong_rank}": ranking.best_wrong[index],
                f"Worst hit by the query's writer: rank {ranks[-1]}": ranking.worst_match[index],
            }
            pages = [
                (
                    role + f", score {scores[page]:.3f}" * int(page != row),
                    result.pages[page],
                    thumbnail(result.pages[page]),
                )
                for role, page in shown.items()
            ]
            worst[query.writer] = {
                "precision": 100 * precisions[index],
                "first_rank": ranking.first_ranks[index],
                "pages": pages,
            }
    return list(worst.values())
