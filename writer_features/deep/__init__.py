"""Networks and their inference. Needs the extra `deep`."""

from importlib.util import find_spec

from writer_features.errors import MissingDependencyError

if not all(find_spec(module) for module in ("torch", "torchvision", "timm", "safetensors")):
    raise MissingDependencyError(
        "The networks need the extra 'deep'. In a clone of writer-features, run: pip install '.[deep]'"
    )
