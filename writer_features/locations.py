"""Where files are kept that the user did not name."""

import os
from pathlib import Path

from platformdirs import user_cache_path

COLLECTION_FILE = "collection.sqlite"
DOWNLOADS = "downloads"  # In the cache's folder.


def default_cache() -> Path:
    return Path(os.environ.get("WRITER_FEATURES_CACHE") or user_cache_path("writer-features"))
