"""What a worker does with a batch of samples: prepare them, and ask each source for its output."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from writer_features.descriptors.features import LocalFeatures
from writer_features.digests import digest, file_digest
from writer_features.encoding.fisher import unit_length
from writer_features.errors import ModelError, PageError, SettingsError
from writer_features.execution.run import Run, attempt
from writer_features.extraction import preparation
from writer_features.extraction.code_keys import code_file, code_key, running
from writer_features.pages.ink import Ink
from writer_features.pages.sample import Sample
from writer_features.pages.scan import DecodedPage
from writer_features.settings import SHIPPED_UNET, Settings
from writer_features.sources.protocol import Source, sources_of
lazy from writer_features.deep.device import within_memory

type SourceWork = Callable[[Sequence[str], dict[Sample, Ink]], Sequence[dict]]  # Of some sources, and of a batch.
AHEAD, PAGES_TOGETHER = 16, 8  # Pages that each worker may prepare ahead of a shared network; and that it gets at once.
PREPARATION = "prepare"  # Its name beside those of the sources, as in the settings.


def map_sources(
    work: SourceWork, names: Sequence[str], samples: Iterable[Sample], settings: Settings, run: Run, label: str
) -> Iterator[tuple[Sample, dict]]:
    """Each sample with what `work` makes of its ink and of these sources.

    With a GPU, all workers prepare pages and do the other sources, and this process has the one copy of each network.
    """
    with running(type(getattr(settings, name)) for name in names):
        yield from _map_sources(work, names, samples, settings, run, label)


def _map_sources(
    work: SourceWork, names: Sequence[str], samples: Iterable[Sample], settings: Settings, run: Run, label: str
) -> Iterator[tuple[Sample, dict]]:
    shared = [name for name in names if run.shares_networks and getattr(settings, name).uses_torch]
    if not shared:
        batch = max((getattr(settings, name).batch for name in names), default=1)
        yield from run.map_samples(partial(extract, partial(work, names), settings), samples, label, batch=batch)
        return
    ahead = partial(
        extract, partial(_stage, work, [name for name in names if name not in shared], shared, settings), settings
    )
    pending, step, silent = list(samples), AHEAD * run.jobs, replace(run, shows_progress=False)
    size = max(PAGES_TOGETHER, *(getattr(settings, name).batch for name in shared))
    for start in run.track(range(0, len(pending), step), label, -(-len(pending) // step)):
        arriving = silent.map_samples(ahead, pending[start : start + step], label)
        while staged := dict(islice(arriving, size)):
            outcomes = _together(partial(work, shared), {sample: ink for sample, (_, ink) in staged.items()})
            for (sample, (done, _)), outcome in zip(staged.items(), outcomes, strict=True):
                if isinstance(outcome, PageError):
                    run.skip(sample, outcome)
                else:
                    yield sample, done | outcome


def _stage(
    work: SourceWork, names: Sequence[str], shared: Sequence[str], settings: Settings, inks: dict[Sample, Ink]
) -> list[tuple[dict, Ink]]:
    staged = (
        replace(ink, staged={name: getattr(settings, name).stage(ink) for name in shared}) for ink in inks.values()
    )
    return list(zip(work(names, inks), staged, strict=True))


def extract[Output](
    work: Callable[[dict[Sample, Ink]], Sequence[Output]], settings: Settings, samples: Sequence[Sample]
) -> list[Output | PageError]:
    """`work` on the ink of the samples. Each page is decoded once, and a bad sample fails alone."""
    decode = cache(partial(DecodedPage, layout=settings.prepare.layout))
    outcomes: dict = {
        sample: attempt(lambda one: preparation.prepare(one, settings, decode(one.page)), sample) for sample in samples
    }
    inks = {sample: ink for sample, ink in outcomes.items() if not isinstance(ink, PageError)}
    return list((outcomes | dict(zip(inks, _together(work, inks), strict=True))).values())


def _together[Output](
    work: Callable[[dict[Sample, Ink]], Sequence[Output]], inks: dict[Sample, Ink]
) -> Sequence[Output | PageError]:
    """All at once, or else one by one."""
    if len(inks) > 1 and not isinstance(outputs := attempt(work, inks), PageError):
        return outputs
    return [attempt(lambda one: work(one)[0], {sample: ink}) for sample, ink in inks.items()]


def describe(name: str, inks: Sequence[Ink], settings: Settings) -> list[LocalFeatures]:
    """A local source's features for each sample. It may be anyone's, so they are checked."""
    checked = []
    for features in _outputs(name, getattr(settings, name).describe_batch, inks, settings):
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
        np.asarray(output, np.float32) for output in _outputs(name, getattr(settings, name).embed_batch, inks, settings)
    ]
    for vector in vectors:
        if vector.ndim != 1:
            raise SettingsError(f"The source '{name}' must give one vector a sample, not the shape {vector.shape}.")
        if not np.isfinite(vector).all():
            raise PageError(f"the source '{name}' gave NaN or infinity")
    return list(map(unit_length, vectors))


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
        code_file(kind) for kind in outside if kind.__module__.partition(".")[0] not in ("__main__", "writer_features")
    )
    return [file for file in files if file]


def outside_code(settings: Settings) -> str:
    """It changes when a source that workers import is edited."""
    imported = (type(source) for source in sources_of(settings).values())
    files = code_files(settings)
    return digest(*(code_key(source) for source in imported if code_file(source) in files))


def section_key(settings: Settings, section: str) -> str:
    """Changes whenever the results of preparation, or of a source, may."""
    options = getattr(settings, section)
    code = (options.revision, code_key(type(options))) if isinstance(options, Source) else preparation.REVISION
    return digest(options, code, weights_digests(settings).get(section), settings.seed)


def _outputs[Output](
    name: str, method: Callable[[Sequence[Ink], Settings], Sequence[Output]], inks: Sequence[Ink], settings: Settings
) -> Sequence[Output]:
    """What a source's method gives: one output for each sample."""
    if getattr(settings, name).uses_torch:
        outputs = within_memory(lambda batch: method(batch, settings), inks)
    else:
        outputs = method(inks, settings)
    if len(outputs) != len(inks):
        raise SettingsError(f"The source '{name}' gave {len(outputs)} results for {len(inks)} samples.")
    return outputs
