"""Small pieces of messages."""

from collections.abc import Sequence


def listing(names: Sequence[str], most: int = 3) -> str:
    """a, b, c and 4 more."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
