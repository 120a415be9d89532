"""The command line: parse, call the API, print. Whatever is slow to import is imported lazily."""

import logging
import sys
from typing import Annotated

import typer

from writer_features import __version__
from writer_features.cli import collection_upkeep, collections, experiments, pages, training, upkeep
from writer_features.errors import WriterFeaturesError
from writer_features.text import printable

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)
for commands in (experiments, collections, pages, collection_upkeep, training, upkeep):
    app.add_typer(commands.app)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Find which handwritten pages share a writer. To see it work, run `writer-features demo`."""
    if version:
        print(__version__)
        raise typer.Exit


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("Warning: " * (record.levelno >= logging.WARNING) + printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    log = logging.getLogger("writer_features")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="writer-features")
    except WriterFeaturesError as error:
        sys.exit(printable(f"Error: {error}"))
    except OSError as error:
        sys.exit(printable(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}"))
    except MemoryError:
        sys.exit("Error: There is not enough memory. Run again with fewer --jobs, or with fewer pages.")
    except KeyboardInterrupt:
        sys.exit(130)
