"""A key for the code of a user's source, so that whoever edits it does not get the old results from the cache."""

import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import joblib

from writer_features.digests import digest, file_digest

INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")] + [Path(__file__).parents[1]]
# What Python and pydantic derive from the rest of a class, or note about where it stands.
DERIVED = ("__pydantic", "__annot", "__firstlineno__", "__signature__", "__dict__", "__weakref__", "__abstract", "_abc")

_before_running: dict[str, str] = {}  # The key that a source had before its own code changed its values.


def code_key(source: type) -> str:
    """Of its file, and of every function, class and value of the user's that it reaches, as in a notebook."""
    key = _key_as_it_stands(source)
    return _before_running.get(key, key)


@contextmanager
def running(sources: Iterable[type]) -> Iterator[None]:
    """What a source changes as it runs, such as a counter or a network that it loads, is no edit."""
    keys = {source: code_key(source) for source in sources}
    try:
        yield
    finally:
        _before_running.update({_key_as_it_stands(source): key for source, key in keys.items()})


def _key_as_it_stands(source: type) -> str:
    file = code_file(source)
    return digest(source.__qualname__, file and file_digest(file), *_parts(source, {}))


def code_file(owner: object) -> Path | None:
    name = getattr(inspect.getmodule(owner), "__file__", None)
    return Path(name) if name and Path(name).is_file() else None


def _parts(value: object, seen: dict[int, object]) -> Iterator[object]:
    """Values whose `repr` is the same in every process."""
    if value is None or isinstance(value, str | bytes | int | float):
        yield value
        return
    if id(value) in seen:
        return
    seen[id(value)] = value  # Held, so that no other value gets its id.
    if isinstance(value, ModuleType | FunctionType | type) and _is_installed(value):
        package = getattr(inspect.getmodule(value), "__name__", "").partition(".")[0]
        yield value.__name__, str(getattr(sys.modules.get(package), "__version__", ""))
    elif isinstance(value, ModuleType) and (file := code_file(value)):
        yield file_digest(file)
        yield from _parts([member for member in vars(value).values() if isinstance(member, FunctionType | type)], seen)
    elif (members := _members(value)) is not None:
        yield type(value).__name__, len(members)
        for member in members:
            yield from _parts(member, seen)
    else:
        yield from _parts(type(value), seen)
        try:
            yield joblib.hash(value)
        except Exception:  # Pickling can raise anything. Such a value is taken to differ from all others.
            yield object.__repr__(value)
    if wrapped := getattr(value, "__wrapped__", None):
        yield from _parts(wrapped, seen)


def _members(value: object) -> list[object] | None:
    """What decides how it behaves, where that can be listed."""
    match value:
        case type():
            own_members = {name: member for name, member in vars(value).items() if not name.startswith(DERIVED)}
            return [*value.__bases__, own_members]
        case FunctionType():
            names = sorted(_global_names(value.__code__) & value.__globals__.keys())
            enclosed = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)]
            used = [value.__globals__[name] for name in names]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *enclosed, *used]
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
        case partial():
            return [value.func, value.args, value.keywords]
        case Mapping():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(value, key=repr)
    return [] if callable(value) and hasattr(value, "__wrapped__") else None


def _global_names(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_global_names, inner))


def _is_installed(owner: ModuleType | FunctionType | type) -> bool:
    module = inspect.getmodule(owner)
    if module is None or module.__name__ == "__main__":
        return False
    if file := code_file(module):
        return any(map(file.is_relative_to, INSTALLED))
    return module.__name__.partition(".")[0] in sys.stdlib_module_names or module.__spec__ is not None
