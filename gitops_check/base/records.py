"""Frozen dataclasses that are cheap to define. The standard ones compile six methods each, a quarter of our start."""

import dataclasses
from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T", bound=type)


@overload
def record(cls: T, /) -> T: ...
@overload
def record(*, slots: bool) -> Callable[[T], T]: ...


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def record(cls: Any = None, /, *, slots: bool = False) -> Any:
    """As dataclass(frozen=True), except that only mypy refuses an assignment."""
    if cls is None:
        return lambda later: _define(later, slots)
    return _define(cls, slots)


def _define(cls: Any, slots: bool) -> Any:
    # Without one, dataclass would inspect the signature to write it.
    cls.__doc__ = cls.__doc__ or cls.__name__
    made: Any = dataclasses.dataclass(cls, repr=False, eq=False, slots=slots)
    fields = dataclasses.fields(made)
    compared = attrgetter("__class__", *(each.name for each in fields if each.compare))
    made.__eq__ = lambda self, other: self is other or (isinstance(other, made) and compared(self) == compared(other))
    made.__hash__ = lambda self: hash(compared(self))
    made.__repr__ = lambda self: "{}({})".format(
        made.__name__, ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields if each.repr)
    )
    return made
