"""Herwig opens its default PDF sets even for leptons, and conda-forge does not ship them."""

import os
from pathlib import Path

from prof_bayes.formats.text import write_atomic
from prof_bayes.programs import ask, find_program

_DEFAULT_PDF_SETS = ("CT14lo", "CT14nlo")
_EMPTY_PDF_INFO = """\
SetDesc: Empty stand-in, for lepton beams only
Format: lhagrid1
DataVersion: 1
NumMembers: 1
Flavors: [21]
XMin: 0.1
XMax: 1
QMin: 1
QMax: 10
AlphaS_Type: ipol
AlphaS_Qs: [1, 2, 5, 10]
AlphaS_Vals: [0.4, 0.3, 0.2, 0.18]
"""
_EMPTY_PDF_GRID = "PdfType: central\nFormat: lhagrid1\n---\n0.1 0.2 0.5 1\n1 2 5 10\n21\n" + "0\n" * 16 + "---\n"


def _directories() -> list[str]:
    given = os.environ.get("LHAPDF_DATA_PATH") or os.environ.get("LHAPATH", "")
    installed = ask(find_program("lhapdf-config", "lhapdf"), "--datadir")
    return [os.path.abspath(entry) for entry in [*given.split(":"), installed] if entry]


def missing_sets() -> list[str]:
    directories = _directories()
    return [name for name in _DEFAULT_PDF_SETS if not any(Path(d, name).is_dir() for d in directories)]


def write_stand_ins(scratch: Path) -> dict[str, str]:
    """Write an empty set for each missing one, and return the variables under which Herwig finds them."""
    for name in missing_sets():
        write_atomic(scratch / name / f"{name}.info", _EMPTY_PDF_INFO)
        write_atomic(scratch / name / f"{name}_0000.dat", _EMPTY_PDF_GRID)
    return {"LHAPDF_DATA_PATH": ":".join([*_directories(), str(scratch)])}
