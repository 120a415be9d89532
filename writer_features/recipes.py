"""Settings from named recipes, YAML files and `key=value` overrides, and back to YAML."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from writer_features.errors import SettingsError, UnknownSettingError
from writer_features.settings import Settings
from writer_features.sources.given import GivenVectors
from writer_features.sources.protocol import Source
from writer_features.sources.registry import built_in_sources, find_source, source_names

RECIPES = Path(str(files("writer_features.pipelines")))
# Names that a source cannot have: other settings, the arrays that `encode` writes, and attributes of `Settings`.
RESERVED = {*Settings.model_fields, *dir(Settings), "extends", "names", "vectors", "places", "letters", "file"}
RESERVED |= {"reliability", "commonness"}
type Pipeline = str | Path | Settings
type VectorFiles = Mapping[str, str | Path | Sequence[str | Path]]  # By the name of the source.


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def load_settings(
    pipeline: Pipeline = "default",
    overrides: Mapping[str, Any] | None = None,
    *,
    sources: Sequence[Source] = (),
    vectors: VectorFiles | None = None,
) -> Settings:
    """The settings of a pipeline, with changes.

    Parameters
    ----------
    pipeline : str, Path or Settings
        A recipe's name, or a YAML file.
    overrides : mapping, optional
        Values by dotted key.
    sources : sequence of Source
        Your own. Each joins the pipeline's sources, unless it is among them already.
    vectors : mapping, optional
        Files of page vectors, by the name under which they join the sources.

    Returns
    -------
    Settings

    Examples
    --------
    >>> load_settings("jain2014", {"kas.k": 4}).kas.k
    4
    """
    if isinstance(pipeline, Settings):
        values, classes = (
            pipeline.model_dump(),
            {name: type(source) for name, source in _source_sections(pipeline).items()},
        )
    else:
        values, classes = _override(_read_recipe("default", Path(), ()), _read_recipe(str(pipeline), Path(), ())), {}
    joining = _joining(sources, vectors or {})
    for name in joining:
        _check_name(name)
    values |= {name: source.model_dump() for name, source in joining.items()}
    for key, value in (overrides or {}).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        values = (_merge if key.startswith("fusion.weights.") else _override)(values, value)
    if isinstance(values["sources"], list | tuple):
        values["sources"] = [*values["sources"], *(name for name in joining if name not in values["sources"])]
    settings = build_settings(values, classes | {name: type(source) for name, source in joining.items()})
    return settings if isinstance(pipeline, Settings) else in_force(settings)


def build_settings(values: Mapping[str, Any], classes: Mapping[str, type[Source]]) -> Settings:
    """Check all values. `classes` are sources besides the built-in and the installed ones."""
    shared = _validate(Settings, {key: values[key] for key in Settings.model_fields if key in values}, ())
    weighted = shared.fusion.weights if isinstance(shared.fusion.weights, dict) else {}
    sections = {}
    for name in dict.fromkeys([*shared.sources, *built_in_sources(), *values, *weighted]):
        if name in Settings.model_fields and name not in shared.sources:
            continue
        section = values.get(name, {})
        given = isinstance(section, dict) and set(section) == {"vectors"}
        if source := classes.get(name) or find_source(str(name)) or (GivenVectors if given else None):
            _check_name(name)
            sections[name] = _validate(source, section, (name,))
        elif name in shared.sources or name in weighted:
            raise SettingsError(
                f"Setting '{'sources' if name in shared.sources else 'fusion.weights'}' names '{name}', which is none "
                f"of: {', '.join(source_names())}. Install the package that has it, or pass it to Python's `sources=`."
            )
        else:
            raise _unknown((str(name),), section)
    return Settings.model_validate(dict(shared) | sections)


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """Values are YAML.

    >>> parse_overrides(["kas.k=4", "sources=[kas, cgd]"])
    {'kas.k': 4, 'sources': ['kas', 'cgd']}
    """
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set takes key=value, such as kas.k=4, not '{assignment}'.")
        overrides[key.strip()] = _parse_yaml(value, f"The value of {key}")
    return overrides


def in_force(settings: Settings, *, strict: bool = False) -> Settings:
    """With every step turned off that has no effect, because one that it needs is off. `strict` is `benchmark`'s."""
    adapts = settings.collection.adapt and not strict
    collection = settings.collection.model_copy(
        update={"adapt": adapts, "rerank": adapts and settings.collection.rerank}
    )
    fusion = settings.fusion.model_copy(update={"correct": settings.fusion.correct and settings.whitening.enabled})
    return settings.model_copy(update={"collection": collection, "fusion": fusion})


def to_yaml(settings: Settings) -> str:
    """Every setting, under a comment that explains it."""
    return "\n".join(_commented_lines(settings, "")).lstrip() + "\n"


def _commented_lines(section: BaseModel, indent: str) -> Iterator[str]:
    values = section.model_dump(mode="json")
    for name, setting in section:
        inherited = (getattr(base, "model_fields", {}).get(name) for base in type(section).__mro__)
        comments = [field.description for field in inherited if field and field.description][:1]
        if isinstance(setting, Source):
            comments = [f"Source: {setting.title}{' (needs the extra `deep`)' * setting.uses_torch}."]
        yield from [""] * isinstance(setting, BaseModel)
        yield from (f"{indent}# {line}" for comment in comments for line in comment.splitlines())
        if isinstance(setting, BaseModel) and values[name]:
            yield from (f"{indent}{name}:", *_commented_lines(setting, indent + "  "))
        else:
            value = yaml.safe_dump([values[name]], default_flow_style=True, width=10**6, allow_unicode=True)
            yield f"{indent}{name}: {value.strip()[1:-1]}"


def _source_sections(settings: Settings) -> dict[str, Source]:
    return settings.model_extra or {}


def _joining(sources: Sequence[Source], vectors: VectorFiles) -> dict[str, Source]:
    joining: dict[str, Source] = {}
    for source in sources:
        if not isinstance(source, Source) or not hasattr(source, "name"):
            raise SettingsError(
                f"`sources=` takes objects of a LocalSource or GlobalSource with a `name`, not {source!r}."
            )
        joining[source.name] = source
    for name, given in vectors.items():
        if name in joining or name in built_in_sources():
            raise SettingsError(f"'{name}' is a source already. Give these vectors another name.")
        joining[name] = GivenVectors(vectors=tuple(map(str, [given] if isinstance(given, str | Path) else given)))
    return joining


def _check_name(name: str) -> None:
    if name in RESERVED or not re.fullmatch(r"[^\W\d_][\w-]*", name):
        raise SettingsError(f"A source cannot be named '{name}'. Choose another word, of letters, digits, _ and -.")


def _read_recipe(name: str, folder: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    path = (RECIPES / f"{name}.yaml" if name in recipe_names() else folder / name).resolve()
    if not path.is_file():
        raise SettingsError(f"'{name}' is neither a file nor one of the pipelines: {', '.join(recipe_names())}.")
    if path in extending:
        raise SettingsError(f"{path} extends itself.")
    values = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(values, dict):
        raise SettingsError(f"{path} must hold `key: value` lines, as `writer-features config` prints them.")
    base = values.pop("extends", None)
    return _merge(_read_recipe(str(base), path.parent, (*extending, path)) if base else {}, values)


class _StrictLoader(yaml.SafeLoader):
    """PyYAML would let the second of two equal keys silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"the key '{twice[0]}' stands twice")
        return super().construct_mapping(node, deep)


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except yaml.YAMLError as error:
        raise SettingsError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from error


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both else value
    return merged


def _override(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """As `_merge`, but fusion weights that are given together take the place of all the base's."""
    merged, fusion = _merge(base, changes), changes.get("fusion")
    if isinstance(fusion, dict) and "weights" in fusion:
        merged["fusion"] = merged["fusion"] | {"weights": fusion["weights"]}
    return merged


def _keys(section: BaseModel, prefix: str = "") -> Iterator[str]:
    for name, value in section:
        yield prefix + name
        if isinstance(value, BaseModel):
            yield from _keys(value, f"{prefix}{name}.")


def _validate[Section: BaseModel](section: type[Section], values: object, prefix: tuple[str, ...]) -> Section:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = (*prefix, *map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise _unknown(key, problem["input"]) from error
        if not key:
            raise SettingsError(f"Invalid settings: {problem['msg'].removeprefix('Value error, ')}.") from error
        dotted = ".".join(key)
        # pydantic adds the alternative of a union that it tried.
        dotted = max((name for name in _known_keys() if f"{dotted}.".startswith(f"{name}.")), key=len, default=dotted)
        reason = "It should be a list, such as [a, b]" if problem["type"] == "tuple_type" else problem["msg"]
        raise SettingsError(f"Setting '{dotted}' cannot be {problem['input']!r}. {reason}.") from error


def _unknown(key: tuple[str, ...], value: object) -> UnknownSettingError:
    dotted = ".".join(key)
    while isinstance(value, dict) and len(value) == 1:
        ((inner, value),) = value.items()
        dotted += f".{inner}"
    similar = get_close_matches(dotted.lower(), _known_keys(), 1)
    hint = f"Did you mean '{similar[0]}'?" if similar else "`writer-features config` lists them all."
    error = UnknownSettingError(f"Unknown setting '{dotted}'. {hint}")
    error.key = key
    return error


def _known_keys() -> list[str]:
    return list(_keys(load_settings()))
