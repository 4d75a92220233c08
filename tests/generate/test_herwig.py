"""Real Herwig through Rivet."""

import os
from pathlib import Path

import pytest
from real_generators import (
    ALEPH,
    CARDS,
    MEASURED_MULTIPLICITY,
    SHARE,
    default_point,
    edited_card,
    events_in,
    in_tune_directory,  # noqa: F401
    multiplicity,
    needs,
    run,
)

from prof_bayes.formats.params import read_params
from prof_bayes.generate import herwig_pdfs
from prof_bayes.generate.cards import Card
from prof_bayes.generate.herwig import Herwig
from prof_bayes.generate.pipeline import PIPE
from prof_bayes.model.generator import Job

pytestmark = needs("Herwig")
CARD = CARDS / "herwig-lep.in"


def test_herwig_describes_lep_and_a_bad_point_costs_only_itself(capsys):
    points = {
        "default": default_point("herwig-default"),
        "soft": default_point("herwig-default", AlphaQCD=0.125),
        "crashing": default_point("herwig-default", m_g=0.8),
    }
    assert run("herwig", CARD, points, "--events", "400") == 1
    message = capsys.readouterr().err
    assert "1 of 3 runs failed" in message and "Herwig stopped: Impossible Kinematics" in message
    assert multiplicity("default-r0") == pytest.approx(MEASURED_MULTIPLICITY, abs=2.5)
    assert multiplicity("soft-r0") > multiplicity("default-r0") + 1.5
    assert events_in("soft-r0") == 400


@pytest.mark.parametrize(
    ("changes", "analyses", "message"),
    [
        ({"AlphaQCD": 5}, [ALEPH], "outside the specified limits"),
        ({}, [ALEPH, "ATLAS_2010_I882098"], "beams"),
        ({}, ["ALEPH_0"], "does not know the analysis ALEPH_0"),
        ({}, [f"{ALEPH}:MODE=1"], "has no option MODE=1"),
    ],
)
def test_herwig_drops_no_value_or_analysis_silently(changes, analyses, message, capsys):
    assert (
        run("herwig", CARD, {"p": default_point("herwig-default", **changes)}, "--events", "10", analyses=analyses) == 1
    )
    assert message in capsys.readouterr().err


def test_herwig_never_runs_hadrons_on_the_stand_in_pdf_sets(capsys):
    if not herwig_pdfs.missing_sets():
        pytest.skip("Herwig's own PDF sets are installed")
    Path("pp.in").write_text(
        "read snippets/PPCollider.in\nset /Herwig/Particles/g:ConstituentMass {m_g}*GeV\n"
        "insert /Herwig/MatrixElements/SubProcess:MatrixElements 0 /Herwig/MatrixElements/MEqq2gZ2ff\n"
        "set /Herwig/Shower/ShowerHandler:MPIHandler NULL\n"
    )
    assert run("herwig", "pp.in", {"p": "m_g 0.95"}, "--events", "1", "--timeout", "60") == 1
    assert "lhapdf install CT14" in capsys.readouterr().err


def test_a_card_for_herwigs_own_rivet_interface_runs_with_its_analyses():
    own = f"read snippets/Rivet.in\ncd /Herwig/Analysis\ninsert Rivet:Analyses 0 {ALEPH}\nset Rivet:Filename x.yoda\n"
    card = edited_card("herwig-lep.in", new=own + "saverun LEP /Herwig/Generators/EventGenerator\n")
    assert run("herwig", card, {"p": default_point("herwig-default")}, "--events", "10", analyses=()) == 0
    assert multiplicity("p-r0") > 10
    assert own in Path("mc/p-r0/card.in").read_text()  # for jobs that run the filled card elsewhere


def test_a_second_attempt_clears_away_the_pipe_of_the_first():
    point = read_params(SHARE / "points" / "herwig-default.dat")
    generator = Herwig([Card.read(CARD, [ALEPH])], list(point))
    job = Job(point, events=5, seed=1, directory=Path("mc/p").absolute())
    (job.directory / "scratch").mkdir(parents=True)
    os.mkfifo(job.directory / "scratch" / PIPE)
    generator.prepare(job)
    generator.generate(job)
    assert events_in("p") == 5


def test_herwig_tells_its_defaults_and_limits():
    point = read_params(SHARE / "points" / "herwig-default.dat")
    generator = Herwig([Card.read(CARD, [ALEPH])], list(point))
    assert generator.defaults(list(point)) == pytest.approx(point, rel=1e-5)
    assert generator.limits(["AlphaQCD", "ClPow"]) == {"AlphaQCD": (0.1, 0.2)}  # ClPow has none
