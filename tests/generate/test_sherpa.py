"""Real Sherpa 2.2 through Rivet."""

import gzip
from pathlib import Path

import pytest
from real_generators import (
    CARDS,
    MEASURED_MULTIPLICITY,
    default_point,
    error_of_difference,
    events_in,
    in_tune_directory,  # noqa: F401
    multiplicity,
    needs,
    run,
)

from prof_bayes.generate import sherpa

pytestmark = needs("Sherpa")

# Two partons, integrated roughly, so that Sherpa starts at once.
QUICK_CARD = """\
(run){
  EVENTS 5M; BEAM_1 11; BEAM_ENERGY_1 45.6; BEAM_2 -11; BEAM_ENERGY_2 45.6; RANDOM_SEED 7;
  PDF_LIBRARY None; ME_SIGNAL_GENERATOR Comix; FINISH_OPTIMIZATION Off; ANALYSIS Rivet;
  KEYWORD {x};
}(run)
(processes){
  Process 11 -11 -> 93 93; Order (*,2); Integration_Error 0.1; End process;
}(processes)
"""


def quick_card(keyword, name="Run.dat"):
    Path(name).write_text(QUICK_CARD.replace("KEYWORD", keyword))
    return name


def integrated_in(name):
    return "Starting the calculation" in Path(f"mc/{name}/generator.log").read_text()


def test_the_example_describes_lep_with_one_weight_and_no_integration_of_its_own():
    assert run("sherpa", CARDS / "sherpa-lep.dat", {"p": default_point("sherpa-default")}, "--events", "300") == 0
    assert multiplicity("p-r0") == pytest.approx(MEASURED_MULTIPLICITY, abs=4 * error_of_difference(300))
    assert events_in("p-r0") == 300
    paths = [
        line for line in gzip.decompress(Path("mc/p-r0/out.yoda.gz").read_bytes()).split(b"\n") if b"BEGIN" in line
    ]
    assert not any(b"[" in path for path in paths)
    assert not integrated_in("p-r0")


def test_a_parameter_of_the_hard_process_is_integrated_in_each_run_and_our_seeds_win():
    points = {"weak": "x 0.09", "strong": "x 0.14"}
    assert run("sherpa", quick_card("ALPHAS(MZ)"), points, "--events", "100", "--replicas", "2") == 0
    assert integrated_in("weak-r0") and integrated_in("strong-r1")
    assert multiplicity("strong-r0") > multiplicity("weak-r0") + 3 * error_of_difference(100)
    assert multiplicity("weak-r0") != multiplicity("weak-r1")


def test_a_misspelt_keyword_is_refused_before_any_run(capsys, monkeypatch):
    monkeypatch.setattr(sherpa, "_TRIAL_EVENTS", (5, 20))
    assert run("sherpa", quick_card("STRANGE_FRACTON"), {"p": "x 0.6"}) == 1
    assert "Run.dat:4: x changes none of 20 events" in capsys.readouterr().err
    assert not Path("mc").exists()


@pytest.mark.parametrize(
    ("keyword", "name", "message"),
    [
        ("STRANGE_FRACTION", "Sherpa.yaml", "is a card for Sherpa 3, but"),
        ("MODEL Nonesuch; STRANGE_FRACTION", "Run.dat", "Run.dat: Sherpa stopped"),
    ],
)
def test_a_card_that_this_sherpa_cannot_run_is_refused(keyword, name, message, capsys):
    assert run("sherpa", quick_card(keyword, name), {"p": "x 0.6"}) == 1
    assert message in capsys.readouterr().err
