"""Find which handwritten pages share a writer.

The verbs of the command line, as functions. They load on first use, which keeps `--help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from writer_features.api import benchmark, binarize, demo, encode, evaluate, fit, inspect, train, tune
    from writer_features.collection_api import Collection, cluster, compare, index, search
    from writer_features.datasets import load_dataset
    from writer_features.errors import WriterFeaturesError
    from writer_features.recipes import load_settings
    from writer_features.stages.model import Model
    from writer_features.transformer import PageEncoder

__version__ = "0.1.0"
__all__ = [
    "Collection",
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
    "index",
    "inspect",
    "load_dataset",
    "load_settings",
    "search",
    "train",
    "tune",
]
_HOMES = {"PageEncoder": "transformer", "WriterFeaturesError": "errors", "load_settings": "recipes"}
_HOMES |= dict.fromkeys(("Collection", "cluster", "compare", "index", "search"), "collection_api")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
