"""Find which handwritten pages share a writer.

The verbs of the command line, as functions. They load on first use, which keeps `--help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from writer_features.api.collections import cluster, compare, index, search
    from writer_features.api.experiments import benchmark, demo, encode, evaluate, fit, tune
    from writer_features.api.pictures import binarize, inspect
    from writer_features.api.training import train
    from writer_features.api.transformer import PageEncoder
    from writer_features.api.upkeep import Collection
    from writer_features.api.volumes import hands
    from writer_features.datasets import load_dataset
    from writer_features.descriptors.features import LocalFeatures
    from writer_features.errors import WriterFeaturesError
    from writer_features.model.model import Model
    from writer_features.pages.ink import Ink
    from writer_features.recipes import load_settings
    from writer_features.sources.protocol import GlobalSource, LocalSource

__version__ = "0.2.0.dev0"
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
_HOMES = {
    "api.collections": ("cluster", "compare", "index", "search"),
    "api.experiments": ("benchmark", "demo", "encode", "evaluate", "fit", "tune"),
    "api.pictures": ("binarize", "inspect"),
    "api.training": ("train",),
    "api.transformer": ("PageEncoder",),
    "api.upkeep": ("Collection",),
    "api.volumes": ("hands",),
    "datasets": ("load_dataset",),
    "descriptors.features": ("LocalFeatures",),
    "errors": ("WriterFeaturesError",),
    "model.model": ("Model",),
    "pages.ink": ("Ink",),
    "recipes": ("load_settings",),
    "sources.protocol": ("GlobalSource", "LocalSource"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
