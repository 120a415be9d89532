"""Every error that bad input can cause. Its message is meant for the user."""


class WriterFeaturesError(Exception):
    """Base of this package's errors."""


class SettingsError(WriterFeaturesError):
    """An unknown or invalid setting, pipeline or option."""


class UnknownSettingError(SettingsError):
    """A setting that does not exist. `key` has the parts of its dotted name."""

    key: tuple[str, ...] = ()


class DataError(WriterFeaturesError):
    """A dataset, manifest or distance file that cannot be used."""


class PageError(DataError):
    """One page that cannot be used. A batch skips it."""


class NoPagesError(DataError):
    """Not one page of a batch can be used."""


class ModelError(WriterFeaturesError):
    """A model or weights file that cannot be used."""


class MissingDependencyError(WriterFeaturesError):
    """An optional package is not installed."""


class DeviceError(WriterFeaturesError):
    """A GPU that cannot do the work."""


class CollectionError(WriterFeaturesError):
    """A collection that cannot be opened or changed as asked."""


class StaleViewError(CollectionError):
    """An edit of something that has changed since the user saw it."""


class UnconfirmedError(CollectionError):
    """An edit that would merge hands by a name, or lose a name or a note, and has no leave to."""

    def __str__(self) -> str:
        return f"{self.args[0]} Nothing was changed. To do it anyway, give --replace, or replace=True in Python."


class ClusterError(WriterFeaturesError):
    """A Dask scheduler or worker that cannot be used."""
