"""A cached property that threads do not queue for."""

import functools
from typing import TYPE_CHECKING, Any


class _Unlocked(functools.cached_property):  # type: ignore[type-arg]
    """Behaves as functools.cached_property does from Python 3.12 on.

    That of 3.11 has one lock for all the instances of a class. While one tenant's 10,000 objects were being validated,
    no other tenant's could be.
    """

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        # If two threads compute it at once, both get the first value.
        return instance.__dict__.setdefault(self.attrname, self.func(instance))


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:
    cached_property = _Unlocked
