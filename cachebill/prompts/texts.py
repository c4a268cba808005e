"""Comparing two texts, or two lists of blocks."""

from collections.abc import Sequence


def shared_length(a: Sequence[object], b: Sequence[object]) -> int:
    """How many characters, or blocks, the two share at their start."""
    # By halving: os.path.commonprefix takes a step of Python for each character.
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        if a[low:middle] == b[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
