"""Rivet answers in its own Python, whichever comes first on the PATH."""

import os

import pytest
from support import needs_rivet

from prof_bayes.errors import ProfBayesError
from prof_bayes.formats.references import reference_files
from prof_bayes.formats.rivet_python import python_for

ALEPH = "/ALEPH_1996_I428072/d01-x01-y01"


def program(path, line):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


@needs_rivet
def test_other_pythons_and_files_in_the_working_directory_do_not_answer(tmp_path, monkeypatch):
    for name in ("python3", os.path.basename(python_for("rivet"))):
        program(tmp_path / name, "exit 1")
    (tmp_path / "rivet.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert [file.name for file in reference_files(None, [ALEPH])] == ["ALEPH_1996_I428072.yoda.gz"]


def test_a_rivet_built_from_source_takes_its_python_from_the_path(tmp_path, monkeypatch):
    program(tmp_path / "rivet" / "rivet-config", "echo /opt/rivet/lib64/python3.9/site-packages")
    monkeypatch.setenv("PATH", f"{tmp_path / 'rivet'}{os.pathsep}{tmp_path / 'system'}")
    with pytest.raises(ProfBayesError, match="cannot find python3.9"):
        python_for("rivet")
    program(tmp_path / "system" / "python3.9", "exit 0")
    assert python_for("rivet") == str(tmp_path / "system" / "python3.9")


def test_without_rivet_its_references_say_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ProfBayesError, match="Activate its environment, or run: conda install -c conda-forge rivet"):
        reference_files(None, [ALEPH])
