"""Rivet's conventions for histogram paths."""

import re
from functools import cache

from prof_bayes.formats.rivet_python import ask_python_of

SPIRES_NAME = re.compile(r"[A-Z][A-Z0-9_]*_\d{4}_S\d{7}")


def is_observable(path: str) -> bool:
    """False for Rivet's raw and temporary copies, its own objects (`_XSEC`) and weight variations."""
    return not (path.startswith(("/RAW/", "/TMP/")) or path.endswith("]") or path.rpartition("/")[2].startswith("_"))


def analysis_of(path: str) -> str:
    """The analysis name without its options."""
    return path.lstrip("/").partition("/")[0].partition(":")[0]


def without_options(path: str) -> str:
    """`/ANA:OPT=1/d01` as `/ANA/d01`."""
    return re.sub(r"^(/[^/:]+):[^/]*", r"\1", path)


@cache
def _aliases() -> dict[str, str]:
    return ask_python_of("rivet", "aliases")


def modern(text: str) -> str:
    """A path or pattern with Spires analysis names replaced by Rivet 4's. Only those need Rivet."""
    return SPIRES_NAME.sub(lambda match: _aliases().get(match[0], match[0]), text)
