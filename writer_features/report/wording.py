"""Sentences about a comparison, for the terminal and for its report."""

from writer_features.comparison.compare import Comparison, Exhibit


def error_line(comparison: Comparison) -> str:
    if (rates := comparison.error_rates) is None:
        return ""
    return (
        "Among reference pairs with about this much writing, the ratio points the wrong way "
        f"for {rates.missed:.1f}% of {rates.same_pairs:,} pairs by one writer, "
        f"and for {rates.false_support:.1f}% of {rates.different_pairs:,} by two. "
        f"It does so by more than tenfold for {rates.missed_tenfold:.1f}% and {rates.false_support_tenfold:.1f}%."
    )


def exhibit_answer(known: Exhibit) -> str:
    return {"match": "probably the same hand", "none": "probably another hand"}.get(known.decision or "", "unsure")


def exhibit_line(known: Exhibit) -> str:
    ratio = "" if known.likelihood_ratio is None else f", likelihood ratio {known.likelihood_ratio:g}"
    return f"{exhibit_answer(known)}, similarity {known.score:.3f}{ratio}"
