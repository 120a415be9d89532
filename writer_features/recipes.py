"""Settings from named recipes, YAML files and `key=value` overrides, and back to YAML."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from writer_features.errors import SettingsError
from writer_features.settings import Settings

RECIPES = Path(str(files("writer_features.pipelines")))
Pipeline = str | Path | Settings


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def load_settings(pipeline: Pipeline = "default", overrides: Mapping[str, Any] | None = None) -> Settings:
    """The settings of a recipe's name or a YAML file, with overrides by dotted key.

    >>> load_settings("jain2014", {"kas.k": 4}).kas.k
    4
    """
    values = pipeline.model_dump() if isinstance(pipeline, Settings) else _read_recipe(str(pipeline), Path(), ())
    for key, value in (overrides or {}).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merge(values, value)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise SettingsError(_explain(error)) from error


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


def to_yaml(settings: Settings) -> str:
    """Every setting, under a comment that explains it."""
    return "\n".join(_commented_lines(settings, "")).lstrip() + "\n"


def _commented_lines(section: BaseModel, indent: str) -> Iterator[str]:
    values = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        inherited = (getattr(base, "model_fields", {}).get(name) for base in type(section).__mro__)
        comment = next(f"{indent}# {own.description}" for own in inherited if own and own.description)
        if isinstance(field.default, BaseModel):
            yield from ("", comment, f"{indent}{name}:")
            yield from _commented_lines(getattr(section, name), indent + "  ")
        else:
            value = yaml.safe_dump([values[name]], default_flow_style=True, width=10**6, allow_unicode=True)
            yield from (comment, f"{indent}{name}: {value.strip()[1:-1]}")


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


def _keys(section: BaseModel, prefix: str = "") -> Iterator[str]:
    for name, value in section:
        yield prefix + name
        if isinstance(value, BaseModel):
            yield from _keys(value, f"{prefix}{name}.")


def _explain(error: ValidationError) -> str:
    problem, known = error.errors()[0], list(_keys(Settings()))
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        while isinstance(problem["input"], dict) and len(problem["input"]) == 1:
            ((inner, problem["input"]),) = problem["input"].items()
            key += f".{inner}"
        similar = get_close_matches(key.lower(), known, 1)
        hint = f"Did you mean '{similar[0]}'?" if similar else "`writer-features config` lists them all."
        return f"Unknown setting '{key}'. {hint}"
    if not key:
        return f"Invalid settings: {problem['msg'].removeprefix('Value error, ')}."
    key = max((name for name in known if f"{key}.".startswith(f"{name}.")), key=len)
    reason = "It should be a list, such as [a, b]" if problem["type"] == "tuple_type" else problem["msg"]
    return f"Setting '{key}' cannot be {problem['input']!r}. {reason}."
