"""The `config` and `cache` commands."""

from typer import Typer

from writer_features.cli.options import Assignments, CacheFolder, Json, Pipeline
from writer_features.cli.output import show, show_json
lazy from writer_features.execution.cache import Cache
lazy from writer_features.locations import default_cache
lazy from writer_features.recipes import load_settings, parse_overrides, to_yaml

app = Typer()
cache = Typer(no_args_is_help=True, help="Inspect or clear the stage cache.")
app.add_typer(cache, name="cache")


@app.command()
def config(pipeline: Pipeline = None, assignments: Assignments = None, json: Json = False) -> None:
    """Print the settings in force, as a file to edit and pass to --pipeline."""
    settings = load_settings(pipeline or "default", parse_overrides(assignments or []))
    if json:
        show_json(settings.model_dump(mode="json"))
    else:
        print(to_yaml(settings), end="")


@cache.command()
def info(folder: CacheFolder = None, json: Json = False) -> None:
    """Show where the cache is and what it holds."""
    stored = Cache(folder or default_cache())
    kinds = stored.info()
    if json:
        show_json({"folder": stored.folder, **kinds})
    else:
        lines = [
            f"{kind:<10}{held['entries']:>9,} entries{held['bytes'] / 1e6:>10,.1f} MB" for kind, held in kinds.items()
        ]
        show(f"Cache: {stored.folder}", *lines)


@cache.command()
def clear(folder: CacheFolder = None, json: Json = False) -> None:
    """Delete the cache's entries. Other files in its folder stay."""
    stored = Cache(folder or default_cache())
    freed = sum(held["bytes"] for held in stored.info().values())
    stored.clear()
    if json:
        show_json({"folder": stored.folder, "bytes": freed})
    else:
        show(f"Freed {freed / 1e6:,.1f} MB in {stored.folder}")
