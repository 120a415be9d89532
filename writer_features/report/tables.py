"""Tables of figures for the terminal, and as CSV."""

import re
from collections.abc import Sequence

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from writer_features.datasets.csv_text import to_csv
from writer_features.evaluation.evaluate import Evaluation
from writer_features.evaluation.scores import ALL_PAGES, Row, Table
from writer_features.model.model import Model
from writer_features.text import counted, printable


def heading(metric: str) -> str:
    """
    >>> [heading(metric) for metric in ("top1", "hard2", "map")]
    ['Top-1', 'Hard-2', 'mAP']
    """
    return "mAP" if metric == "map" else re.sub(r"(\d+)", r"-\1", metric).capitalize()


def caption(table: Table) -> str:
    name = "All pages" if table.subset == ALL_PAGES else table.subset
    queries = "" if table.queries == table.pages else f", {table.queries:,} of them queries"
    return f"{name}: {counted(table.pages, 'page')} by {counted(table.writers, 'writer')}{queries}"


def verification_line(table: Table) -> str:
    assert table.verification
    cost = table.verification.cllr
    return f"Pairs, strict: EER {table.verification.eer:.2f}%" + ("" if cost is None else f", Cllr {cost:.3f}")


def lost_queries_lines(table: Table) -> list[str]:
    if not (lost := table.lost_queries):
        return []
    figures = "Top-1 {top1:.1f} and mAP {map:.1f}".format(**table.with_lost_queries)
    queries = f"{lost:,} more {'query' if lost == 1 else 'queries'}"
    return [f"{queries} failed because of skipped pages. Counted as misses, that gives {figures}."]


def metrics_of(table: Table) -> list[str]:
    return list(table.final.scores)


def figure(row: Row, metric: str) -> str:
    return f"{row.scores[metric]:.1f}" if metric in row.scores else ""


def side_by_side(table: Table) -> list[tuple[Row, Row | None]]:
    """Each row with the published one of its method and regime. Other published rows follow their regime's."""
    twins = {(row.method, row.regime): row for row in table.published}
    pairs = [(row, twins.pop((row.method, row.regime), None)) for row in table.rows]
    regimes = {row.regime for row in table.rows}
    pairs += [(row, None) for row in twins.values() if row.regime in regimes]
    order = list(dict.fromkeys(row.regime for row in table.rows))
    return sorted(pairs, key=lambda pair: order.index(pair[0].regime))


def citations(table: Table) -> list[str]:
    return sorted({row.cited for pair in side_by_side(table) for row in pair if row and row.cited})


def plain_table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, labels: int = 1) -> RichTable:
    """The first `labels` columns are text, and the others numbers."""
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, title in enumerate(headings):
        table.add_column(Text(printable(title)), justify="left" if column < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def terminal_table(table: Table) -> RichTable:
    """Published figures stand in brackets."""

    def cell(row: Row, twin: Row | None, metric: str) -> str:
        published = figure(twin or row, metric) if (twin or row).cited else ""
        ours = "" if row.cited else figure(row, metric)
        if not any(metric in other.scores for pair in pairs for other in pair if other and other.cited):
            return ours
        return f"{ours} {f'({published})' if published else '':>6}"

    metrics, pairs = metrics_of(table), side_by_side(table)
    rows = [[row.method, row.regime, *(cell(row, twin, metric) for metric in metrics)] for row, twin in pairs]
    return plain_table(["", "Regime", *map(heading, metrics)], rows, labels=2)


def evaluation_table(evaluation: Evaluation) -> RichTable:
    """A line for each metric, with the 95% intervals."""
    rows = evaluation.table.rows + ([evaluation.difference] if evaluation.difference else [])
    lines = []
    for metric in metrics_of(evaluation.table):
        cells = ["{:.1f} [{:.1f}, {:.1f}]".format(row.scores[metric], *row.intervals[metric]) for row in rows]
        lines.append(
            [heading(metric), *cells, *([f"{evaluation.p_values[metric]:.4f}"] if evaluation.p_values else [])]
        )
    return plain_table(["", *(row.method for row in rows), *["p (paired)"] * bool(evaluation.p_values)], lines)


def csv_table(tables: Sequence[Table]) -> str:
    """One figure a line."""
    lines: list[list[object]] = [["subset", "method", "regime", "metric", "value", "low", "high", "published_by"]]
    for table in tables:
        for row in table.rows + table.published:
            for metric, value in row.scores.items():
                lines.append(
                    [
                        table.subset,
                        row.method,
                        row.regime,
                        metric,
                        value,
                        *row.intervals.get(metric, ("", "")),
                        row.cited,
                    ]
                )
    return to_csv(lines)


def weight_grid_csv(model: Model) -> str:
    """Every point of the model's grid search, from the best down."""
    assert model.grid
    points = sorted(zip(model.grid.mean_ap.round(4).tolist(), model.grid.weights.round(6).tolist(), strict=True))
    return to_csv([[*(f"weight_{name}" for name in model.weights), "map"], *([*w, score] for score, w in points[::-1])])
