"""Models of format 1, which release 0.1.0 wrote."""

import json
from operator import attrgetter
from typing import Any, BinaryIO

import numpy as np

lazy from writer_features.recipes import load_settings
lazy from writer_features.retrieval.duplicates import LENGTH
lazy from writer_features.scoring.evidence import EvidenceModel
lazy from writer_features.settings import Settings

FIRST_RELEASE = "0.1.0"
FIRST_SOURCES = "kas", "surf", "cgd", "window"  # The default ones of the first release.
FIRST_VALUES = {"kas.tolerances": (1, 1.5, 2.5), "cgd.narrowest": (0.8, 2, 3.5), "window.step": 4}
UNCENTRED_COMMONNESS = 0.36  # What strangers score under `jain2014`, on ICDAR 2013's training folder and on IAM.
UNNAMED_SETTINGS = ("codebook.normalization",)  # By the pipeline files that go with these models.
REFIT_ADVICE = (
    "This collection's model is from release 0.1.0, and takes print, stamps and pictures for handwriting. "
    "`collection refit` leaves those out, and gives surer verdicts."
)


def migrate(about: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """To format 2, in place. The first revision of everything wrote it, without evidence parameters or thumbnails."""
    settings = about["settings"]
    settings["codebook"]["normalization"] = "root"
    settings["prepare"] |= {"layout": "regions", "handwriting": False, "hands": False}
    evidence = EvidenceModel() if settings["whitening"]["enabled"] else EvidenceModel().narrowed(UNCENTRED_COMMONNESS)
    about.update(
        version=FIRST_RELEASE,
        revisions=dict.fromkeys(("prepare", "codebook", *settings["sources"]), 1),
        evidence=vars(evidence),
    )
    arrays["fingerprints"] = np.pad(arrays["fingerprints"], ((0, 0), (0, LENGTH - arrays["fingerprints"].shape[1])))
    if "reference/apart" in arrays:
        _migrate_reference(arrays)


def _migrate_reference(arrays: dict[str, np.ndarray]) -> None:
    """Its pairs are of whole pages, with no measures, and with their letters in no order."""
    apart, sources = arrays.pop("reference/apart"), arrays["reference/cosines"].shape[1]
    arrays.pop("reference/likelihoods", None)
    arrays["reference/rows"] = np.arange(2 * len(apart)).reshape(2, -1).T
    arrays["reference/measures"] = np.full((sources, 2 * len(apart), 3), np.nan, np.float16)
    arrays["reference/letters"] = np.random.RandomState(0).choice(arrays["reference/letters"], 2 * len(apart))
    arrays["reference/places"] = np.r_[apart, 0 * apart]


def with_new_steps(settings: Settings) -> Settings:
    """Those of a model from the first release, with what the default pipeline has gained since."""
    default, gained = load_settings(), dict[str, object]()
    if settings.sources == FIRST_SOURCES:
        gained["sources"] = default.sources
        unchanged = (key for key, value in FIRST_VALUES.items() if attrgetter(key)(settings) == value)
        gained |= {key: attrgetter(key)(default) for key in unchanged}
    gained |= {f"prepare.{name}": getattr(default.prepare, name) for name in ("layout", "handwriting", "hands")}
    return load_settings(settings, gained | {"codebook.normalization": default.codebook.normalization})


def predates_handwriting_step(file: BinaryIO) -> bool:
    """Whether the first release fitted the model, with a pipeline that cleans pages, and today would have that step."""
    with np.lib.npyio.NpzFile(file) as stored:
        about = json.loads(stored["about"].item())
    return about.get("version", FIRST_RELEASE) == FIRST_RELEASE and about["settings"]["prepare"]["clean"]
