"""Tell the models of release 0.1.0, without loading them."""

import json
from typing import BinaryIO

import numpy as np

FIRST_RELEASE = "0.1.0"
REFIT_ADVICE = (
    "This collection's model is from release 0.1.0, and takes print, stamps and pictures for handwriting. "
    "`collection refit` leaves those out, and gives surer verdicts."
)


def predates_handwriting_step(file: BinaryIO) -> bool:
    """Whether the first release fitted the model, with a pipeline that cleans pages, and today would have that step."""
    with np.lib.npyio.NpzFile(file) as stored:
        about = json.loads(stored["about"].item())
    return about.get("version", FIRST_RELEASE) == FIRST_RELEASE and about["settings"]["prepare"]["clean"]
