"""The base of every stored row: a frozen record whose id is the hash of its content."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import ClassVar, get_args

import msgspec
from msgspec.structs import force_setattr

from watchoa_assets.core import ids


class Cell(msgspec.Struct, frozen=True, gc=False):
    """A value nested in a row. All of its fields are hashed; whoever puts a float in one uses `ids.rounded`."""


class Row(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A subclass is a table, and its fields are the columns. Its docstring says what one row is.

    Null fields are left out of the hash, so a later release can add a nullable column and keep every id.
    """

    table: ClassVar[str]
    id_column: ClassVar[str]
    prefix: ClassVar[str]
    beside: ClassVar[tuple[str, ...]] = ()  # stored, never hashed: clock times and the like
    overridable: ClassVar[bool] = False  # a row is a decision, which gets a label
    named_by: ClassVar[str | None] = None  # the field by which people may name a row, beside its id
    origin_of: ClassVar[tuple[str, str] | None] = None  # the prefix of rows that `trace` leads here from, and by what
    explains: ClassVar[str | None] = None  # the field that names a row whose `trace` leads on to this one

    id: str = ""

    def __post_init__(self) -> None:
        if self.id:
            return  # read back from a store, where `verify` needs the id and the values as they stand
        for name in _float_fields(type(self)):
            if (number := getattr(self, name)) is not None:
                force_setattr(self, name, ids.rounded(number))
        force_setattr(self, "id", self.content_id())

    def content_id(self) -> str:
        hashed, values, floats = _hashing(type(self))
        content = hashed(*values(self)[:-1])
        for name in floats:
            if (number := getattr(self, name)) is not None:
                setattr(content, name, repr(number))  # JSON writers disagree on exponents
        return ids.make_id(self.prefix, content)


@cache
def _hashing(kind: type[Row]) -> tuple[type[msgspec.Struct], Callable[[Row], tuple[object, ...]], list[str]]:
    """A record of the hashed fields that omits nulls, which encodes faster than a dict; their getter; the floats."""
    names = sorted(name for name in kind.__struct_fields__ if name != "id" and name not in kind.beside)
    hashed = msgspec.defstruct("Hashed", [(name, object, None) for name in names], omit_defaults=True, gc=False)
    # With one name alone, the getter would give no tuple.
    return hashed, attrgetter(*names, "id"), [name for name in _float_fields(kind) if name in names]


@cache
def _float_fields(kind: type[Row]) -> tuple[str, ...]:
    fields = msgspec.structs.fields(kind)
    return tuple(field.name for field in fields if field.type is float or float in get_args(field.type))
