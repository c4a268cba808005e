"""What a picture costs."""

from base64 import b64decode
from bisect import bisect_right
from functools import lru_cache
from hashlib import sha256
from io import BytesIO
from math import ceil

from cachebill.providers.cache_rules import CacheRules, rules_of
from cachebill.usage import count

PATCH = 28  # pixels
_OLDER_LIMITS = 1568  # of both the long edge and the tokens; stands in where none are known


def image_tokens(width: int, height: int, model: str | CacheRules = "claude-sonnet-5") -> int:
    """Claude's rule: a token for each 28-pixel square, after shrinking to the model's limits."""
    rules = rules_of(model) if isinstance(model, str) else model
    short, long = sorted((count(width, "width"), count(height, "height")))
    if not short:
        return 0

    def patches(edge: int) -> int:
        return ceil(edge / PATCH) * ceil(max(round(edge * short / long), 1) / PATCH)

    edges = range(1, min(long, rules.image_edge or _OLDER_LIMITS) + 1)
    return patches(bisect_right(edges, rules.image_limit or _OLDER_LIMITS, key=patches))


@lru_cache(maxsize=128)  # every turn resends the same pictures
def measure(data: str) -> tuple[str, tuple[int, int] | None]:
    """A digest of base64 data or a URL, and its size in pixels if it holds a picture."""
    from PIL import Image

    digest = sha256(data.encode(errors="replace")).hexdigest()[:16]
    try:
        with Image.open(BytesIO(b64decode(data.rpartition("base64,")[2]))) as image:
            return digest, image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        return digest, None
