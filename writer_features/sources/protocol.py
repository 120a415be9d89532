"""What a source is. Subclass `LocalSource` or `GlobalSource` to bring your own."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

lazy import numpy as np

from writer_features.settings import Section, Settings
lazy from writer_features.descriptors.features import LocalFeatures
lazy from writer_features.pages.ink import Ink


class Source(Section):
    """A method that describes handwriting. Its annotated fields are its settings, as in any pydantic model.

    The first line of a subclass's docstring is the method's name in tables and in `config`.

    Attributes
    ----------
    name : str
        What `sources`, `fusion.weights` and `--set NAME.FIELD=…` call it.
    revision : int
        Raise it whenever the output changes. Collections then encode their pages again with their old codebooks.
        So a change that makes those invalid must be a new setting, or a source of another name.
    letter : str or None
        Stands for the name in tables.
    batch : int
        How many samples a worker is given at once.
    uses_torch : bool
        Whether the setting `device` applies. With a GPU, the source then runs in the main process alone.
    file_settings : tuple of str
        The settings that name files, which may move after a model is fitted.
    """

    name: ClassVar[str]
    revision: ClassVar[int] = 1
    letter: ClassVar[str | None] = None
    batch: ClassVar[int] = 1
    uses_torch: ClassVar[bool] = False
    file_settings: ClassVar[tuple[str, ...]] = ()

    @property
    def title(self) -> str:
        return inspect.cleandoc(type(self).__doc__ or type(self).__name__).partition("\n")[0].rstrip(".")

    def stage(self, ink: Ink) -> object:
        """With a GPU: what a worker can do ahead of the network. The source then finds it in `ink.staged`."""
        return None

    def weights_file(self) -> Path | None:
        """The file of a network's weights. Models and the cache know it by its SHA-256."""
        return None

    def training_fingerprints(self) -> np.ndarray | None:
        """Of the pages that those weights were trained on, so that a benchmark on them can say so."""
        return None


class LocalSource(Source):
    """Gives local descriptors, which the shared Fisher encoder turns into the sample's vector.

    Override `describe`, or `describe_batch` to work on several samples at once.
    """

    def describe(self, ink: Ink) -> LocalFeatures:
        """The positions, descriptors and sizes of one sample's features, in the pixels of `ink.coverage`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `describe`")

    def describe_batch(self, inks: Sequence[Ink], settings: Settings) -> Sequence[LocalFeatures]:
        """The features of each sample. `settings` has the run's `device` and `seed`."""
        return [self.describe(ink) for ink in inks]


class GlobalSource(Source):
    """Gives the sample's vector itself, as a network does.

    Override `embed`, or `embed_batch` to work on several samples at once.
    """

    def embed(self, ink: Ink) -> np.ndarray:
        """One sample's vector. It is scaled to unit length afterwards."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `embed`")

    def embed_batch(self, inks: Sequence[Ink], settings: Settings) -> Sequence[np.ndarray]:
        """The vector of each sample. `settings` has the run's `device` and `seed`."""
        return [self.embed(ink) for ink in inks]


def sources_of(settings: Settings) -> dict[str, Source]:
    """Those in use, by name."""
    return {name: getattr(settings, name) for name in settings.sources}


def local_sources(settings: Settings) -> dict[str, LocalSource]:
    return {name: source for name, source in sources_of(settings).items() if isinstance(source, LocalSource)}
