"""Records as flat sets of named arrays, ready to store."""

from dataclasses import fields
from typing import Any

Arrays = dict[str, Any]


def flatten(record: Any, prefix: str) -> Arrays:
    """A dataclass of arrays, by `prefix.field`."""
    return {f"{prefix}.{field.name}": getattr(record, field.name) for field in fields(record)}


def members(arrays: Arrays, prefix: str) -> Arrays:
    """The inverse of `flatten`, as keyword arguments."""
    return {key.rpartition(".")[2]: array for key, array in arrays.items() if key.rpartition(".")[0] == prefix}
