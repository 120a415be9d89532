"""Tables that can go into a paper as they are."""

import re
import unicodedata
from collections.abc import Sequence

from writer_features.evaluation.benchmark import Benchmark
from writer_features.evaluation.evaluate import Evaluation
from writer_features.evaluation.regimes import REGIMES, legend
from writer_features.evaluation.scores import Row, Table
from writer_features.report.tables import caption, figure, heading, lost_queries_lines, metrics_of, side_by_side

PACKAGES = r"% Needs \usepackage{booktabs}."
INTERVALS = "Figures are in percent, with 95% bootstrap intervals over writers below them."
METRICS = {
    "top": "Top-N: a page by the query's writer is among the first N hits.",
    "hard": "Hard-N: all of the first N are.",
    "map": "mAP: mean average precision.",
}
COLUMN = 48  # Points, for the widest interval.
SYMBOLS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "…": r"\dots{}",
    "–": "--",
    "−": "$-$",
    "†": r"\dag{}",
    "’": "'",
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **dict(
        zip("ßæÆœŒøØłŁ", (rf"\{name}{{}}" for name in ("ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L")), strict=True)
    ),
}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def benchmark_latex(result: Benchmark) -> str:
    """A table for each subset. Its notes name the methods, explain the marks, and repeat the run's warnings."""
    lines = [PACKAGES]
    for table, metrics in ((whole, part) for whole in result.tables for part in _split_metrics(whole)):
        rows = [row for pair in side_by_side(table) for row in pair if row]
        body = [line for row in rows for line in _lines([row.method + "†" * bool(row.cited), row.regime], row, metrics)]
        cited = sorted({row.cited for row in rows if row.cited})
        notes = [
            INTERVALS,
            *_explained(metrics),
            *legend(result.models[0]),
            *(REGIMES[regime] for regime in dict.fromkeys(row.regime for row in rows)),
            *[f"† As published by {'; '.join(cited)}."] * bool(cited),
            *(note for note in result.notes if note.startswith(("Fitted on", "No training data"))),
            *[f"Pages that could not be used and are not counted: {len(result.skipped)}."] * bool(result.skipped),
            *lost_queries_lines(table),
            *(f"Warning: {warning}" for warning in result.warnings),
        ]
        title = f"Leave-one-out writer retrieval on {result.title}. {caption(table)}."
        lines += _table(title, ["Method", "Regime"], metrics, body, notes)
    return "\n".join(lines)


def evaluation_latex(evaluation: Evaluation) -> str:
    lines = [f"{PACKAGES} From `evaluate`."]
    for metrics in _split_metrics(evaluation.table):
        rows = [*evaluation.table.rows, *filter(None, [evaluation.difference])]
        body = [line for row in rows for line in _lines([row.method], row, metrics)]
        notes = [INTERVALS, *_explained(metrics)]
        if evaluation.p_values:
            body.append(["$p$", *(f"{evaluation.p_values[metric]:.4f}" for metric in metrics)])
            notes.append(
                "The difference is the first row less the second. "
                "p is that of a two-sided randomization test, which swaps the two methods writer by writer."
            )
        lines += _table(
            f"Leave-one-out writer retrieval. {caption(evaluation.table)}.", ["Method"], metrics, body, notes
        )
    return "\n".join(lines)


def _split_metrics(table: Table) -> list[list[str]]:
    """The hard metrics get a table of their own, since all would not fit a page's width."""
    parts = ([metric for metric in metrics_of(table) if metric.startswith("hard") == hard] for hard in (False, True))
    return list(filter(None, parts))


def _table(
    title: str, labels: Sequence[str], metrics: Sequence[str], body: Sequence[Sequence[str]], notes: Sequence[str]
) -> list[str]:
    """`body` is LaTeX already. The braces keep the end of one row from taking the next one's `*` or `[`."""
    header, *rows = ("{}" + " & ".join(cells) + r" \\" for cells in [[*labels, *map(heading, metrics)], *body])
    room = rf"\dimexpr\linewidth-{COLUMN * (len(metrics) + len(labels) - 1)}pt\relax"
    columns = f"@{{}}p{{{room}}}{'l' * (len(labels) - 1)}{'r' * len(metrics)}@{{}}"
    return [
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{2pt}",
        rf"\caption{{{_text(title)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}\par\smallskip",
        *(r"\parbox{\linewidth}{\scriptsize\raggedright", *map(_text, notes), "}"),
        "\\end{table}\n",
    ]


def _lines(labels: Sequence[str], row: Row, metrics: Sequence[str]) -> list[list[str]]:
    """The figures, and below them their intervals."""
    names = [re.sub(r"(?<=[&/_])", r"\\allowbreak{}", _text(label)) for label in labels]
    figures = [figure(row, metric).replace("-", "$-$") for metric in metrics]
    if not any(figures):
        return []
    bounds = ("[{:.1f}, {:.1f}]".format(*row.intervals[metric]).replace("-", "$-$") for metric in metrics)
    below = (
        [[*[""] * len(labels), *(rf"\raisebox{{2pt}}{{\tiny{bound}}}" for bound in bounds)]] if row.intervals else []
    )
    return [[rf"\raggedright {names[0]}", *names[1:], *figures], *below]


def _explained(metrics: Sequence[str]) -> list[str]:
    return [text for start, text in METRICS.items() if any(metric.startswith(start) for metric in metrics)]


def _text(text: str) -> str:
    r"""In ASCII, which every engine sets. A character that LaTeX's own fonts lack is given by its number.

    >>> print(_text("Zoë & 50%"), _text("ق"))
    Zo\"{e} \& 50\% U+0642
    """

    def spell(character: str) -> str:
        base, *marks = list(unicodedata.normalize("NFD", character))
        if marks and base.isascii() and base.isalpha() and all(mark in ACCENTS for mark in marks):
            return "".join(f"\\{ACCENTS[mark]}{{" for mark in marks) + base + "}" * len(marks)
        return SYMBOLS.get(character) or (character if " " <= character <= "~" else f"U+{ord(character):04X}")

    return "".join(map(spell, re.sub(r"\s+", " ", text)))
