"""Find a source by its name: among the files of this package, or the entry points of installed ones."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from writer_features import sources
from writer_features.errors import SettingsError
from writer_features.sources.protocol import Source

ENTRY_POINTS = "writer_features.sources"


@cache
def built_in_sources() -> dict[str, type[Source]]:
    modules = (import_module(f"{sources.__name__}.{file.name}") for file in pkgutil.iter_modules(sources.__path__))
    classes = (member for module in modules for member in vars(module).values() if _is_source(member))
    return {source.name: source for source in classes if hasattr(source, "name")}


def source_names() -> list[str]:
    return list(dict.fromkeys([*built_in_sources(), *sorted(entry_points(group=ENTRY_POINTS).names)]))


def find_source(name: str) -> type[Source] | None:
    """Only the package that is asked for is loaded, so a broken one does not stop the others."""
    if name in built_in_sources():
        return built_in_sources()[name]
    entries = {entry.value: entry for entry in entry_points(group=ENTRY_POINTS, name=name)}
    if len(entries) > 1:
        raise SettingsError(f"Two installed packages have a source '{name}': {' and '.join(entries)}. Remove one.")
    for target, entry in entries.items():
        try:
            found = entry.load()
        except Exception as error:  # Importing another package can raise anything.
            raise SettingsError(f"The source '{name}' ({target}) cannot be loaded: {error!r}.") from error
        if not _is_source(found):
            raise SettingsError(f"The source '{name}' ({target}) is no subclass of LocalSource or GlobalSource.")
        return found
    return None


def _is_source(member: object) -> bool:
    return isinstance(member, type) and issubclass(member, Source)
