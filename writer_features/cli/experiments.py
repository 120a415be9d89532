"""Commands for researchers: demo, benchmark, fit, tune, encode and evaluate."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import writer_features as api
from writer_features.cli.options import (
    Data,
    Json,
    Labels,
    ModelFile,
    OutFolder,
    Vectors,
    vector_files,
    with_shared_options,
)
from writer_features.cli.output import show, show_json, skipped_lines, weights_line
lazy from writer_features.evaluation.benchmark import Benchmark
lazy from writer_features.report.results import as_data
lazy from writer_features.report.tables import (
    caption,
    citations,
    evaluation_table,
    lost_queries_lines,
    plain_table,
    terminal_table,
    verification_line,
)

app = Typer()


@app.command()
@with_shared_options
def demo(out: OutFolder = Path("out/demo"), json: Json = False, **options: Any) -> None:
    """Run `benchmark` on generated handwriting. Needs no data."""
    _show_benchmark(api.demo(out, **options), out, json)


@app.command()
@with_shared_options
def benchmark(
    data: Data,
    out: OutFolder,
    train: Annotated[Path | None, Option(metavar="DATA", help="The pages to fit on.")] = None,
    model: Annotated[Path | None, Option("--model", metavar="MODEL", help="A file from `fit`.")] = None,
    protocol: Annotated[
        str | None, Option(metavar="NAME", help="Of a known dataset: paper, official, or all for every page as it is.")
    ] = None,
    vectors: Vectors = None,
    labels: Labels = "auto",
    strict: Annotated[bool, Option("--strict", help="No adapting to the test pages, and no re-ranking.")] = False,
    distances: Annotated[bool, Option("--distances", help="Also write the final ranking as distances.csv.")] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Score each source and their fusion, leave-one-out, and write a report.

    Without --train or --model, it fits on the data's training split, or else by cross-validation.
    """
    result = api.benchmark(
        data,
        train=train,
        model=model,
        vectors=vector_files(vectors),
        protocol=protocol,
        labels=labels,
        strict=strict,
        out=out,
        distances=distances,
        **options,
    )
    _show_benchmark(result, out, json)


@app.command()
@with_shared_options
def fit(
    data: Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    vectors: Vectors = None,
    labels: Labels = "auto",
    json: Json = False,
    **options: Any,
) -> None:
    """Fit codebooks, whitening and fusion weights.

    Labels are optional. Those of a plain folder count only with --labels folders or --labels names.
    """
    model = api.fit(data, out=out, vectors=vector_files(vectors), labels=labels, **options)
    if json:
        show_json({"model": out, "weights": model.weights, "writers": len(model.writers), "skipped": model.skipped})
    else:
        show(*skipped_lines(model.skipped), f"Weights: {weights_line(model.weights)}", f"Model: {out}")


@app.command()
@with_shared_options
def tune(
    data: Data,
    model: ModelFile,
    out: Annotated[
        Path | None, Option(metavar="MODEL", help="Save the tuned model. Without it, nothing is written.")
    ] = None,
    grid_file: Annotated[Path | None, Option("--grid", metavar="FILE", help="Write the whole grid as CSV.")] = None,
    vectors: Vectors = None,
    labels: Labels = "auto",
    json: Json = False,
    **options: Any,
) -> None:
    """Search the fusion weights on a grid. --grid and --json give all of it."""
    tuned = api.tune(data, model, out=out, grid=grid_file, vectors=vector_files(vectors), labels=labels, **options)
    assert tuned.grid is not None
    grid = sorted(zip(tuned.grid.mean_ap.tolist(), tuned.grid.weights.tolist(), strict=True))
    if json:
        points = [{"weights": dict(zip(tuned.weights, weights, strict=True)), "map": score} for score, weights in grid]
        show_json(
            {"model": out, "weights": tuned.weights, "map": grid[-1][0], "grid": points, "skipped": tuned.skipped}
        )
    else:
        weights, scores = tuned.grid.weights, tuned.grid.mean_ap
        shown = {"best": (weights == tuned.grid.best).all(axis=1).argmax(), "equal": 0}
        shown |= {f"{name} alone": weights[:, column].argmax() for column, name in enumerate(tuned.weights)}
        rows = [[label, *(f"{number:.2f}" for number in (*weights[row], scores[row]))] for label, row in shown.items()]
        near = f"Within 0.1 of the best mAP: {(scores >= scores.max() - 0.1).sum():,} of {len(scores):,} points."
        saved = f"Model: {out}" if out else "The model is unchanged. Give --out to keep these weights."
        show(plain_table(["", *tuned.weights, "mAP"], rows), "", *skipped_lines(tuned.skipped))
        show(f"Best: {weights_line(tuned.weights)}.", near, *[f"Grid: {grid_file}"] * bool(grid_file), saved)


@app.command()
@with_shared_options
def encode(
    data: Data,
    model: ModelFile,
    out: Annotated[Path, Option(metavar="FILE.npz", help="Holds `names`, the fused `vectors`, and an array a source.")],
    vectors: Vectors = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Write the vectors of every page."""
    encoding = api.encode(data, model, out=out, vectors=vector_files(vectors), **options)
    pages, length = encoding.vectors.shape
    if json:
        show_json({"file": out, "pages": pages, "dimensions": length, "skipped": encoding.skipped})
    else:
        show(*skipped_lines(encoding.skipped), f"Vectors, {pages} × {length}: {out}")


@app.command()
def evaluate(
    distances: Annotated[
        Path, Argument(metavar="DISTANCES", help="Rows of name,d1,…,dN; an .npy matrix; or .npz vectors.")
    ],
    labels: Annotated[
        Path, Argument(metavar="LABELS", help="Rows of name,writer; or a manifest, or the pages' folder.")
    ],
    against: Annotated[Path | None, Option(metavar="DISTANCES", help="A second file, for a paired test.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the table there, as tables.tex.")] = None,
    json: Json = False,
) -> None:
    """Score anyone's distances or vectors with the same metrics."""
    evaluation = api.evaluate(distances, labels, against=against, out=out)
    if json:
        show_json({**evaluation.table.rows[0].scores, **asdict(evaluation)})
    else:
        written = f"Table: {out / 'tables.tex'}" if out else "For a LaTeX table, give --out DIR."
        show(caption(evaluation.table), evaluation_table(evaluation), written)


def _show_benchmark(result: Benchmark, out: Path, json: bool) -> None:
    if json:
        show_json({**as_data(result), "report": out / "report.html"})
        return
    show("", result.title + " (partial)" * result.partial)
    for table in result.tables:
        cited = [f"In brackets: {'; '.join(names)}"] if (names := citations(table)) else []
        show("", caption(table), terminal_table(table), *lost_queries_lines(table), *cited, verification_line(table))
    starred = any(row.method.endswith("*") for row in result.tables[-1].rows)
    weights = dict.fromkeys(f"* Weights: {weights_line(model.weights)}" for model in result.models if starred)
    show("", *weights, *skipped_lines(result.skipped), f"Report: {out / 'report.html'}")
