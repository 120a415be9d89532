"""A benchmark's results as plain data, and the files of its output folder."""

import json
import platform
from dataclasses import asdict
from importlib import import_module
from typing import Any

from writer_features.datasets.contest import write_contest_files
from writer_features.datasets.csv_text import to_csv
from writer_features.evaluation.benchmark import Benchmark
from writer_features.outputs import OutputFolder
from writer_features.recipes import to_yaml
from writer_features.report.html import render_report
from writer_features.report.latex import benchmark_latex
from writer_features.report.tables import csv_table

# By their modules, since a distribution such as conda's has other names for them.
PACKAGES = {
    "writer-features": "writer_features",
    "numpy": "numpy",
    "numba": "numba",
    "opencv": "cv2",
    "pillow": "PIL",
    "scipy": "scipy",
}


def as_data(result: Benchmark) -> dict[str, Any]:
    """What `results.json` holds. Figures are in percent."""
    return {
        "dataset": result.title,
        "protocol": result.protocol,
        "partial": result.partial,
        "final": result.final,
        "lost_queries": result.tables[-1].lost_queries,
        "final_with_lost_queries": result.tables[-1].with_lost_queries,
        "tables": [asdict(table) for table in result.tables],
        "weights": [model.weights for model in result.models],
        "notes": result.notes,
        "skipped": result.skipped,
        "duplicates": result.duplicates,
        "model": result.model_origin,
        "command": result.command,
        "contents": result.contents,
        "settings": result.settings.model_dump(mode="json"),
        "versions": {
            "python": platform.python_version(),
            **{name: import_module(module).__version__ for name, module in PACKAGES.items()},
        },
    }


def write_results(result: Benchmark, out: OutputFolder, *, distances: bool) -> None:
    data = as_data(result)
    out.write_text("tables.csv", csv_table(result.tables))
    out.write_text("tables.tex", benchmark_latex(result))
    out.write_text("queries.csv", _queries(result))
    out.write_text("settings.yaml", to_yaml(result.settings))
    if distances:
        write_contest_files(out, result.pages, result.groups, result.scores)
    out.write_text("report.html", render_report(result, data))
    out.write_text("results.json", json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def _queries(result: Benchmark) -> str:
    ranking, pages = result.final_ranking, result.pages
    rows: list[list[object]] = [
        ["page", "writer", "matches", "first_rank", "average_precision", "nearest_wrong", "farthest_match"]
    ]
    for index, precision in enumerate(ranking.average_precision().tolist()):
        query, wrong = pages[ranking.queries[index]], ranking.best_wrong[index]
        figures = int(ranking.matches[index]), int(ranking.first_ranks[index]), round(100 * precision, 4)
        rows.append(
            [
                query.name,
                query.writer,
                *figures,
                pages[wrong].name if wrong >= 0 else "",
                pages[ranking.worst_match[index]].name,
            ]
        )
    return to_csv(rows)
