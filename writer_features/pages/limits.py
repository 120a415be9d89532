"""How large a page may be."""

from writer_features.errors import PageError

MAX_PIXELS = 300_000_000
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
OUT_OF_MEMORY = "not enough memory for this page: run again with fewer --jobs"


def check_size(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise PageError(TOO_LARGE)
