"""The rankings that a model gives for a set of pages, from each source alone to the pipeline's last word."""

from dataclasses import replace
from functools import partial

from writer_features.retrieval import pools
from writer_features.retrieval.adaptation import adapt
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.metrics import ScoreRows
from writer_features.retrieval.rerank import rerank
from writer_features.stages.model import Model
from writer_features.stages.sources import SOURCES

Scorers = dict[tuple[str, str], ScoreRows]  # By method and regime.


def scorers(gallery: Gallery, model: Model, *, strict: bool) -> Scorers:
    """The last is final. A star marks a fusion whose weights are not simply equal."""
    names, options = model.settings.sources, model.settings.collection
    weightings = {SOURCES[name].letter: {name: 1.0} for name in names}
    if len(names) > 1:
        fusion = "&".join(weightings)
        weightings[fusion] = dict.fromkeys(names, 1 / len(names))
        if model.settings.fusion.weights != "equal":
            weightings[fusion + "*"] = model.weights
    found: Scorers = {(method, "strict"): replace(gallery, weights=own).cosines for method, own in weightings.items()}
    if model.settings.fusion.bridge:
        found["bridged", "strict"] = gallery.bridged
    if strict or not options.adapt:
        return found
    methods = {"adapted": partial(adapt, strength=options.strength)}
    if options.rerank:
        beyond = max(0, len(gallery.places) - pools.POOL)
        methods["re-ranked"] = partial(rerank, strength=options.strength, beyond=beyond)
    last, _ = list(found)[-1]
    rescored = pools.rescore(gallery, list(methods.values()))
    return found | {(last, regime): scores for regime, scores in zip(methods, rescored, strict=True)}


def log_ratios(gallery: Gallery, model: Model) -> ScoreRows | None:
    """The log₁₀ likelihood ratios, if the model is calibrated."""
    if (calibration := model.calibration) is None:
        return None
    return lambda block: calibration.log_ratio(gallery.cosines(block), gallery.bridges(block))
