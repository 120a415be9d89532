"""A fitted model under other settings, where those do not need another fit."""

from dataclasses import replace

import numpy as np

from writer_features.errors import ModelError, SettingsError
from writer_features.execution.run import Run
from writer_features.extraction.encode import revisions
from writer_features.extraction.sources import weights_digests
from writer_features.model.model import Model
from writer_features.retrieval.fusion import WeightGrid
from writer_features.settings import Settings
from writer_features.sources.given import given_sources
from writer_features.sources.protocol import sources_of


def adjust(model: Model, settings: Settings) -> Model:
    """Fusion and ranking may change, files may move, and vectors from a file may join the sources."""
    fitted = model.settings
    added = [name for name in given_sources(settings) if name not in fitted.sources]
    if changed := changed_section(fitted, settings.model_copy(update={"sources": _without(settings.sources, added)})):
        raise SettingsError(
            f"The model was fitted with other settings of '{changed}'. Leave them as they are, or fit again."
        )
    if weights_digests(settings) != model.networks:
        raise ModelError("The model was fitted with other network weights than those now in their place. Fit it again.")
    if settings.fusion.weights == "tuned" and model.grid is None and len(fitted.sources) > 1:
        raise SettingsError("This model's weights were never tuned. Run `tune` on it first.")
    if not added:
        return replace(model, settings=settings, weights=choose_weights(settings, model.grid))
    if settings.fusion.weights == "tuned":  # The grid does not know the new sources. Each gets an average weight.
        tuned = {name: weight * len(fitted.sources) for name, weight in choose_weights(fitted, model.grid).items()}
        settings = settings.model_copy(update={"fusion": settings.fusion.model_copy(update={"weights": tuned})})
    weights, own_revisions = choose_weights(settings, None), revisions(settings) | model.revisions
    return replace(model, settings=settings, weights=weights, revisions=own_revisions, grid=None, reference=None)


def changed_section(fitted: Settings, asked: Settings) -> str | None:
    """The first section of the settings whose change would need another fit."""
    movable = {"codebook": {"backend"}, "prepare": {"unet_weights"}}
    movable |= {name: set(source.file_settings) for name, source in sources_of(fitted).items()}
    for key in ("sources", "seed", "prepare", "codebook", "whitening", *fitted.sources):
        theirs, ours = (settings.model_dump(include={key})[key] for settings in (fitted, asked))
        if isinstance(theirs, dict):
            theirs, ours = (
                {k: v for k, v in section.items() if k not in movable.get(key, ())} for section in (theirs, ours)
            )
        if theirs != ours:
            return key
    return None


def check_revisions(model: Model, run: Run) -> None:
    """Later revisions keep a model's codebooks valid. Earlier ones cannot."""
    current = revisions(model.settings)
    if newer := [part for part in current if model.revisions[part] > current[part]]:
        raise ModelError(f"The model was fitted with a newer revision of '{newer[0]}' than is installed. Upgrade.")
    if older := [f"'{part}'" for part in current if model.revisions[part] < current[part]]:
        run.note(
            f"The model was fitted with an earlier revision of {' and '.join(older)}. For the best results, fit again."
        )


def choose_weights(settings: Settings, grid: WeightGrid | None) -> dict[str, float]:
    asked = settings.fusion.weights
    if isinstance(asked, dict):
        weights = np.array([asked.get(name, 1) for name in settings.sources])
    else:
        weights = grid.best if grid and asked == "tuned" else np.ones(len(settings.sources))
    return dict(zip(settings.sources, (weights / weights.sum()).round(12).tolist(), strict=True))


def _without(names: tuple[str, ...], others: list[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in others)
