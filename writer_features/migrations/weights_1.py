"""Weights files of format 1. The runs of releases 0.1.0 and 0.2.0 kept no record of their files."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

HEADS = {"namer": "classifier", "drawer": "decoder"}  # Their names in the checkpoints of release 0.1.0.


def current_name(tensor: str) -> str:
    """
    >>> current_name("namer.0.weight")
    'classifier.0.weight'
    """
    return re.sub(rf"^({'|'.join(HEADS)})\b", lambda old: HEADS[old[0]], tensor)


def unrecorded_files(folder: Path) -> list[str]:
    """The checkpoint in a run's folder, if there is one, and the files that are as that run wrote them."""
    if "run" not in (checkpoint := _description(folder / "checkpoint.safetensors")):
        return []
    weights, curves, plot = _description(folder / "weights.safetensors"), folder / "curves.csv", folder / "curves.png"
    rows = [",".join(f"{value:.6g}" for value in row.values()).encode() for row in checkpoint["curves"]]
    written = curves.read_bytes().splitlines() if curves.is_file() else []
    # A kill may have come between the curves and the checkpoint.
    later = re.compile(rb"%d(,[-+.e\d]+){4}" % (len(rows) + 1))
    is_unchanged = {
        "checkpoint.safetensors": True,
        "weights.safetensors": all(
            weights.get(key) == run for key, run in checkpoint["run"].items() if key != "schedule"
        ),
        curves.name: [line for line in written if not later.fullmatch(line)]
        == [b"epoch,loss,validation,rate,seconds", *rows],
        plot.name: plot.is_file() and b"Matplotlib" in plot.read_bytes()[:200],
    }
    return [name for name, unchanged in is_unchanged.items() if unchanged]


def _description(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, KeyError), file.open("rb") as stored:
        header = stored.read(min(int.from_bytes(stored.read(8), "little"), 2**26))
        return json.loads(json.loads(header)["__metadata__"]["writer_features"])
    return {}
