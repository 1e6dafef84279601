"""Columns and their types, derived from the record classes."""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import msgspec
import pyarrow as pa
from msgspec import inspect

from watchoa_assets.core.rows import Row

_SCALARS = {
    inspect.StrType: ("VARCHAR", pa.string()),
    inspect.LiteralType: ("VARCHAR", pa.string()),
    inspect.IntType: ("BIGINT", pa.int64()),
    inspect.FloatType: ("DOUBLE", pa.float64()),
    inspect.BoolType: ("BOOLEAN", pa.bool_()),
    inspect.BytesType: ("BLOB", pa.binary()),
}


class Column(NamedTuple):
    name: str
    field: str
    sql_type: str
    arrow_type: pa.DataType


@cache
def columns(kind: type[Row]) -> tuple[Column, ...]:
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    return tuple(
        Column(kind.id_column if field.name == "id" else field.name, field.name, *_types(field.type))
        for field in info.fields
    )


@cache
def arrow_schema(kind: type[Row]) -> pa.Schema:
    """By the names of the record's fields."""
    return pa.schema((column.field, column.arrow_type) for column in columns(kind))


def _types(info: inspect.Type) -> tuple[str, pa.DataType]:
    if isinstance(info, inspect.UnionType):
        return _types(next(each for each in info.types if not isinstance(each, inspect.NoneType)))
    if isinstance(info, inspect.VarTupleType):
        sql, arrow = _types(info.item_type)
        return f"{sql}[]", pa.list_(arrow)
    if isinstance(info, inspect.StructType):
        members = {field.name: _types(field.type) for field in info.fields}
        sql = ", ".join(f'"{name}" {types[0]}' for name, types in members.items())
        return f"STRUCT({sql})", pa.struct([(name, types[1]) for name, types in members.items()])
    return _SCALARS[type(info)]


def to_arrow(kind: type[Row], rows: Sequence[Row]) -> pa.Table:
    arrays = {}
    for column in columns(kind):
        values = list(map(attrgetter(column.field), rows))
        if "STRUCT" in column.sql_type:
            values = msgspec.to_builtins(values, builtin_types=(bytes,))
        arrays[column.name] = pa.array(values, column.arrow_type)
    return pa.table(arrays)
