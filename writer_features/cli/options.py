"""The arguments and options that commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from writer_features.errors import SettingsError
lazy from writer_features.recipes import parse_overrides

PANEL = "Settings and resources"

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A folder of pages, one image or PDF, a CSV manifest, a IIIF manifest or its address, or a known dataset.",
        show_default=False,
    ),
]
ModelFile = Annotated[Path, Option("--model", metavar="MODEL", help="A file from `fit`.", show_default=False)]
OwnModel = Annotated[Path | None, Option("--model", metavar="MODEL", help="A file from `fit`.")]
Folder = Annotated[Path, Option("--collection", metavar="DIR", help="The collection's folder.", show_default=False)]
Region = Annotated[str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Only this part of the page, in pixels.")]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Strictness = Annotated[
    float, Option(metavar="X", help="1 asks for ten times the evidence to join two hands, and -1 for a tenth.")
]
Labels = Annotated[
    Literal["auto", "folders", "names", "none"],
    Option(help="Where a plain folder's writers stand: folders (`ann/a.png`), names (`017_2.tif`), or none."),
]
Vectors = Annotated[
    list[str] | None,
    Option("--vectors", metavar="NAME=FILE.npz", help="Anyone's page vectors as one more source. May be repeated."),
]
Pipeline = Annotated[
    str | None, Option(metavar="NAME_OR_FILE", help="A recipe such as jain2014, or a YAML file.", rich_help_panel=PANEL)
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one setting. May be repeated.", rich_help_panel=PANEL),
]
CacheFolder = Annotated[
    Path | None, Option("--cache", metavar="DIR", help="Where the stage cache is.", rich_help_panel=PANEL)
]


def rectangle(region: str | None) -> tuple[int, int, int, int] | None:
    try:
        x, y, width, height = map(int, (region or "0,0,0,0").split(","))
    except ValueError as error:
        raise BadParameter("takes four whole numbers, such as 100,250,1200,400", param_hint="--region") from error
    return (x, y, width, height) if region else None


def vector_files(assignments: list[str] | None) -> dict[str, list[str]]:
    """By the name of the source. A name may stand twice, as for a file of training pages and one of test pages."""
    files: dict[str, list[str]] = {}
    for assignment in assignments or []:
        name, _, file = assignment.partition("=")
        if not name or not file:
            raise SettingsError(f"--vectors takes NAME=FILE.npz, such as mine=vectors.npz, not '{assignment}'.")
        files.setdefault(name, []).append(file)
    return files


def _shared(
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Worker processes. Default: all cores.", rich_help_panel=PANEL)
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Do the pages on this Dask cluster.", rich_help_panel=PANEL)
    ] = None,
    cache: CacheFolder = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"] | None, Option(help="Where networks run.", rich_help_panel=PANEL)
    ] = None,
    fail_fast: Annotated[
        bool, Option("--fail-fast", help="Stop at a bad page, and do not skip it.", rich_help_panel=PANEL)
    ] = False,
) -> dict[str, Any]:
    overrides = parse_overrides(assignments or []) | ({"device": device} if device else {})
    resources = {"jobs": jobs, "scheduler": scheduler, "cache": cache}
    return {"pipeline": pipeline, "overrides": overrides, "fail_fast": fail_fast, **resources}


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, which reach its `**options` as the API takes them."""
    shared = inspect.signature(_shared).parameters
    particular = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]

    @wraps(command)
    def run(**given: Any) -> None:
        options = _shared(**{name: given.pop(name) for name in shared})
        command(**given, **options)

    run.__signature__ = inspect.Signature([*particular, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in [*particular, *shared.values()]}
    return run
