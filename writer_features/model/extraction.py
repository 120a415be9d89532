"""What a worker does with a batch of samples: prepare them, and ask each source for its output."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from writer_features.descriptors.features import LocalFeatures
from writer_features.digests import digest, file_digest
from writer_features.encoding.fisher import unit_length
from writer_features.errors import ModelError, PageError, SettingsError
from writer_features.execution.run import attempt
from writer_features.model import preparation
from writer_features.pages.ink import Ink
from writer_features.pages.sample import Sample
from writer_features.pages.scan import DecodedPage
from writer_features.settings import SHIPPED_UNET, Settings
from writer_features.sources.protocol import Source, sources_of

Output = TypeVar("Output")
PREPARATION = "prepare"  # Its name beside those of the sources, as in the settings.


def extract(
    work: Callable[[dict[Sample, Ink]], Sequence[Output]], settings: Settings, samples: Sequence[Sample]
) -> list[Output | PageError]:
    """`work` on the ink of the samples. Each page is decoded once, and a bad sample fails alone."""
    decode = cache(partial(DecodedPage, layout=settings.prepare.layout))
    outcomes: dict = {
        sample: attempt(lambda own: preparation.prepare(own, settings, decode(own.page)), sample) for sample in samples
    }
    inks = {sample: ink for sample, ink in outcomes.items() if not isinstance(ink, PageError)}
    together = attempt(work, inks) if len(inks) > 1 else PageError()
    if isinstance(together, PageError):
        together = [attempt(lambda one: work(one)[0], {sample: ink}) for sample, ink in inks.items()]  # type: ignore[misc]
    return list((outcomes | dict(zip(inks, together, strict=True))).values())


def describe(name: str, inks: Sequence[Ink], settings: Settings) -> list[LocalFeatures]:
    """A local source's features for each sample. It may be anyone's, so they are checked."""
    checked = []
    for features in _one_each(name, getattr(settings, name).describe_batch(inks, settings), inks):
        if not isinstance(features, LocalFeatures):
            raise SettingsError(f"The source '{name}' must return LocalFeatures, not {type(features).__name__}.")
        if features.descriptors is None or not len(features.descriptors):
            raise PageError("too little writing to describe")
        positions, descriptors = np.asarray(features.positions), np.asarray(features.descriptors, np.float32)
        if descriptors.ndim != 2 or positions.shape != (len(descriptors), 2):
            raise SettingsError(
                f"The source '{name}' must give (n, 2) positions and (n, d) descriptors, "
                f"not {positions.shape} and {descriptors.shape}."
            )
        if not np.isfinite(descriptors.sum()):
            raise PageError(f"the source '{name}' gave NaN or infinity")
        checked.append(LocalFeatures(positions, descriptors, np.broadcast_to(features.sizes, len(descriptors))))
    return checked


def embed(name: str, inks: Sequence[Ink], settings: Settings) -> list[np.ndarray]:
    """A global source's unit vector for each sample."""
    vectors = [
        np.asarray(own, np.float32)
        for own in _one_each(name, getattr(settings, name).embed_batch(inks, settings), inks)
    ]
    for vector in vectors:
        if vector.ndim != 1:
            raise SettingsError(f"The source '{name}' must give one vector a sample, not the shape {vector.shape}.")
        if not np.isfinite(vector).all():
            raise PageError(f"the source '{name}' gave NaN or infinity")
    return list(map(unit_length, vectors))


def batch_size(names: Sequence[str], settings: Settings) -> int:
    return max((getattr(settings, name).batch for name in names), default=1)


def weights_files(settings: Settings) -> dict[str, Path]:
    """Those in use, by the section of the settings that uses each."""
    files = {name: file for name, source in sources_of(settings).items() if (file := source.weights_file())}
    if settings.prepare.binarizer == "unet":
        files[PREPARATION] = Path(settings.prepare.unet_weights or SHIPPED_UNET)
    return files


def weights_digests(settings: Settings) -> dict[str, str]:
    try:
        return {section: file_digest(file) for section, file in weights_files(settings).items()}
    except OSError as error:
        raise ModelError(f"Cannot read the weights {error.filename}: {error.strerror}.") from error


def code_files(settings: Settings) -> list[Path]:
    """Of the sources from other packages. Workers import those, and must find the same."""
    outside = (type(source) for source in sources_of(settings).values())
    files = (
        _code_file(own) for own in outside if own.__module__.partition(".")[0] not in ("__main__", "writer_features")
    )
    return [file for file in files if file]


def section_key(settings: Settings, section: str) -> str:
    """Changes whenever the results of preparation, or of a source, may."""
    options = getattr(settings, section)
    code = _code_key(type(options)) if isinstance(options, Source) else preparation.REVISION
    return digest(options, code, weights_digests(settings).get(section), settings.seed)


def _code_key(source: type[Source]) -> object:
    """So that whoever edits their source does not get the old one's vectors from the cache."""
    if file := _code_file(source):
        return source.revision, source.__qualname__, file_digest(file)
    methods = [own.__code__ for own in vars(source).values() if inspect.isfunction(own)]  # As in a notebook.
    return source.revision, source.__qualname__, [(code.co_code, code.co_names, code.co_consts) for code in methods]


def _code_file(source: type) -> Path | None:
    name = getattr(inspect.getmodule(source), "__file__", None)
    return Path(name) if name and Path(name).is_file() else None


def _one_each(name: str, outputs: Sequence[Output], inks: Sequence[Ink]) -> Sequence[Output]:
    if len(outputs) != len(inks):
        raise SettingsError(f"The source '{name}' gave {len(outputs)} results for {len(inks)} samples.")
    return outputs
