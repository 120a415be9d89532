"""Find which handwritten pages share a writer.

The verbs of the command line, as functions. They load on first use, which keeps `--help` quick.
"""

__version__ = "0.3.0.dev0"

lazy from writer_features.api.benchmarking import benchmark, demo, evaluate
lazy from writer_features.api.collection import Collection
lazy from writer_features.api.comparing import compare
lazy from writer_features.api.encoding import encode
lazy from writer_features.api.fitting import fit, tune
lazy from writer_features.api.hands import hands
lazy from writer_features.api.pictures import binarize, inspect
lazy from writer_features.api.searching import cluster, index, search
lazy from writer_features.api.training import train
lazy from writer_features.api.transformer import PageEncoder
lazy from writer_features.datasets import load_dataset
lazy from writer_features.descriptors.features import LocalFeatures
lazy from writer_features.errors import WriterFeaturesError
lazy from writer_features.model.model import Model
lazy from writer_features.pages.ink import Ink
lazy from writer_features.recipes import load_settings
lazy from writer_features.sources.protocol import GlobalSource, LocalSource

__all__ = [
    "Collection",
    "GlobalSource",
    "Ink",
    "LocalFeatures",
    "LocalSource",
    "Model",
    "PageEncoder",
    "WriterFeaturesError",
    "benchmark",
    "binarize",
    "cluster",
    "compare",
    "demo",
    "encode",
    "evaluate",
    "fit",
    "hands",
    "index",
    "inspect",
    "load_dataset",
    "load_settings",
    "search",
    "train",
    "tune",
]
