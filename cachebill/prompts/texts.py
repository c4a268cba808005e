"""Comparing two texts."""


def shared_length(a: str, b: str) -> int:
    """How many characters two texts share at their start."""
    # By halving: os.path.commonprefix takes a step of Python for each character.
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low
