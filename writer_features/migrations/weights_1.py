"""Weights files of format 1. In the checkpoints of release 0.1.0, two layers have other names."""

import re

HEADS = {"namer": "classifier", "drawer": "decoder"}


def current_name(tensor: str) -> str:
    """
    >>> current_name("namer.0.weight")
    'classifier.0.weight'
    """
    return re.sub(rf"^({'|'.join(HEADS)})\b", lambda old: HEADS[old[0]], tensor)
