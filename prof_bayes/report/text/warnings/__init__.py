"""The wording of every Notice: a module for each topic, and in it a function for each kind."""

import importlib
from collections.abc import Mapping, Sequence


def sentence(kind: str, subjects: Sequence[str], numbers: Mapping[str, float]) -> str:
    """The words for a Notice of the kind `topic.name`."""
    topic, name = kind.split(".")
    return getattr(importlib.import_module(f"{__name__}.{topic}"), name)(*subjects, **numbers)
