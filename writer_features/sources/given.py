"""Page vectors that were computed elsewhere, as a source: `--vectors NAME=FILE.npz`."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from writer_features.settings import File, Settings
from writer_features.sources.protocol import Source, sources_of
lazy from writer_features.datasets.vectors import PageVectors, look_up_vectors
lazy from writer_features.pages.sample import Sample


class GivenVectors(Source):
    """Page vectors from a file."""

    file_settings = ("vectors",)

    vectors: tuple[File, ...] = Field(min_length=1)
    """Files with the arrays `names` and `vectors`, such as one for the training pages and one for the test pages."""

    def look_up(self, samples: Sequence[Sample], *, partial: bool = False) -> PageVectors:
        """A row for each sample. With `partial`, samples that the files lack are passed over."""
        return look_up_vectors([Path(name) for name in self.vectors], samples, partial=partial)


def given_sources(settings: Settings) -> dict[str, GivenVectors]:
    return {name: source for name, source in sources_of(settings).items() if isinstance(source, GivenVectors)}
