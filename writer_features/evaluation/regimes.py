"""The rankings that a model gives for a set of pages, from each source alone to the pipeline's last word."""

from dataclasses import replace
from functools import partial

from writer_features.model.model import Model
from writer_features.retrieval import pools
from writer_features.retrieval.adaptation import adapt
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.metrics import ScoreRows
from writer_features.retrieval.rerank import rerank
from writer_features.sources.protocol import sources_of

type Scorers = dict[tuple[str, str], ScoreRows]  # By method and regime.
REGIMES = {
    "strict": "Strict: each pair is scored on its own.",
    "adapted": "Adapted: centred and whitened on the scored pages, without their labels.",
    "re-ranked": "Re-ranked: adapted, then reciprocal-neighbour query expansion, also without labels.",
}


def source_labels(model: Model) -> dict[str, str]:
    """What stands for each source in tables: its letter, if that is its own, and else its name."""
    letters = {name: source.letter or name for name, source in sources_of(model.settings).items()}
    return {name: letter if list(letters.values()).count(letter) == 1 else name for name, letter in letters.items()}


def legend(model: Model) -> list[str]:
    """Sentences that explain the methods of `scorers`."""
    sources, fusion = sources_of(model.settings), model.settings.fusion
    lines = [f"{label}: {sources[name].title}." for name, label in source_labels(model).items()]
    if len(sources) > 1:
        lines.append("&: the mean of these sources' cosines.")
        if fusion.weights != "equal":
            weights = ", ".join(f"{label} {model.weights[name]:.2f}" for name, label in source_labels(model).items())
            lines.append(f"*: with {'tuned' if fusion.weights == 'tuned' else 'given'} weights ({weights}).")
    if model.corrects:
        lines.append("corrected: the row before it, corrected for each page's sampling noise.")
    if model.bridges:
        lines.append(
            "bridged: the row before it, with the scores raised of pages that differ as one writer's pages do most."
        )
    return lines


def scorers(gallery: Gallery, model: Model, *, strict: bool) -> Scorers:
    """The last is final. A star marks a fusion whose weights are not simply equal."""
    names, options = model.settings.sources, model.settings.collection
    weightings = {label: {name: 1.0} for name, label in source_labels(model).items()}
    if len(names) > 1:
        fusion = "&".join(weightings)
        weightings[fusion] = dict.fromkeys(names, 1 / len(names))
        if model.settings.fusion.weights != "equal":
            weightings[fusion + "*"] = model.weights
    found: Scorers = {
        (method, "strict"): replace(gallery, weights=weights).cosines for method, weights in weightings.items()
    }
    if model.corrects:
        found["corrected", "strict"] = gallery.corrected
    if model.bridges:
        found["bridged", "strict"] = gallery.strict
    if strict or not options.adapt:
        return found
    methods = {"adapted": partial(adapt, strength=options.strength)}
    if options.rerank:
        beyond = max(0, len(gallery) - pools.POOL)
        methods["re-ranked"] = partial(rerank, strength=options.strength, beyond=beyond)
    last, _ = list(found)[-1]
    rescored = pools.rescore(gallery, list(methods.values()))
    return found | {(last, regime): scores for regime, scores in zip(methods, rescored, strict=True)}


def log_ratios(gallery: Gallery, model: Model) -> ScoreRows | None:
    """The log₁₀ likelihood ratios, if the model has reference writers."""
    if (pairs := model.reference_pairs) is None:
        return None
    return lambda block: model.evidence.log_ratio_rows(gallery, block).clip(*pairs.bounds)
