"""The software that numbers came from."""

import platform
import sys

from prof_bayes import __version__


def loaded_versions() -> dict[str, str]:
    """Of this package, Python, and the numerical libraries that this process has used."""
    libraries = (name for name in ("numpy", "scipy", "iminuit", "botorch", "matplotlib") if name in sys.modules)
    own = {"prof2-bayes": __version__, "Python": platform.python_version()}
    return own | {name: str(sys.modules[name].__version__) for name in libraries}
