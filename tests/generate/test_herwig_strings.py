"""Herwig's shower with Pythia's strings, and the hadronisation of partons from a HepMC file."""

import re
import subprocess
from pathlib import Path

import pytest
from real_generators import (
    ALEPH,
    CARDS,
    MEASURED_MULTIPLICITY,
    default_point,
    edited_card,
    error_of_difference,
    events_in,
    in_tune_directory,  # noqa: F401
    multiplicity,
    needs,
    run,
    values,
)
from support import oracle, pythia_xmldoc

from prof_bayes.generate import pythia_driver
from prof_bayes.generate.cards import Card
from prof_bayes.generate.herwig_strings import HerwigStrings
from prof_bayes.generate.rivet_setup import rivet_variables

pytestmark = needs("Herwig", "pythia8-config")
KIND = "herwig+pythia8"
CARD = CARDS / "herwig-string-lep.in"
B_FRAGMENTATION = "ALEPH_2001_I558327"
Z_DECAYS = (CARDS / "pythia-lep.cmnd").read_text().partition("! The six")[0]


def test_strings_behind_herwig_describe_lep_and_answer_to_their_parameters():
    near_data = {"AlphaQCD": 0.12, "pTmin": 0.95, "aLund": 1.0, "bLund": 1.25}
    points = {
        "tuned": default_point("herwig-string-default", **near_data),
        "hard": default_point("herwig-string-default", **near_data | {"aLund": 0.2}),
    }
    assert run(KIND, CARD, points, "--events", "500", analyses=[ALEPH, B_FRAGMENTATION]) == 0
    assert multiplicity("tuned-r0") == pytest.approx(MEASURED_MULTIPLICITY, abs=4 * error_of_difference(500))
    assert multiplicity("hard-r0") < multiplicity("tuned-r0") - 4 * error_of_difference(500)
    # An event that does not conserve charge and four-momentum is not analysed.
    assert events_in("tuned-r0") == events_in("hard-r0") == 500
    # This analysis finds the first and the last B hadron by their places in the record.
    weak, primary = (values("mc/tuned-r0/out.yoda.gz", f"/{B_FRAGMENTATION}/d07-x01-y0{n}")[0] for n in (1, 2))
    assert 0.6 < weak < primary < 0.8


def test_a_parameter_in_no_card_goes_to_pythia():
    generator = HerwigStrings([Card("set /Herwig/Shower/PTCutOff:pTmin {cut}*GeV\n")], ["cut", "aLund"])
    assert generator.cards[0].text.endswith("pythia StringZ:aLund = {aLund}\n")
    assert generator.defaults(["cut", "aLund"]) == pytest.approx({"cut": 0.654714, "aLund": 0.68})


@pytest.mark.parametrize(
    ("added", "changes", "message"),
    [
        ("", {"aLund": 2.5}, "Pythia keeps StringZ:aLund between 0 and 2"),
        ("", {"AlphaQCD": 5}, "outside the specified limits"),
        ("", {"probStoUDD": 0.2}, "did you mean probStoUD?"),
        ("pythia StringZ:xLund = 1\n", {}, "herwig-string-lep.in:19: Pythia does not understand"),
    ],
)
def test_either_programs_refusal_comes_before_any_run(added, changes, message, capsys):
    assert run(KIND, edited_card(CARD.name, new=added), {"p": default_point("herwig-string-default", **changes)}) == 1
    assert message in capsys.readouterr().err
    assert not Path("mc").exists()


def drive(mode, card, source, name, analyses=(ALEPH,)):
    Path("card.cmnd").write_text(card + "Print:quiet = on\n")
    Path("mc", name).mkdir(parents=True)
    words = [pythia_driver.driver(), mode, "card.cmnd", str(source), f"mc/{name}/out.yoda.gz", *analyses]
    subprocess.run(words, check=True, capture_output=True, env=rivet_variables())


def test_pythias_own_partons_are_hadronised_as_pythia_does():
    events = 2000
    Path("partons.hepmc").write_text(oracle("pythias_partons", pythia_xmldoc(), Z_DECAYS, events))
    drive("generate", Z_DECAYS, events, "whole")
    drive("hadronise", "ProcessLevel:all = off\n", "partons.hepmc", "piped")
    drive("hadronise", "ProcessLevel:all = off\nStringZ:aLund = 1.0\n", "partons.hepmc", "wrong")
    tolerance = 3 * error_of_difference(events)
    assert events_in("piped") == events
    assert multiplicity("piped") == pytest.approx(multiplicity("whole"), abs=tolerance)
    assert multiplicity("wrong") != pytest.approx(multiplicity("whole"), abs=tolerance)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [(r"(?m)^P 2 -11 ", "P 2 11 "), (r"(?m)^(P 1 11 \S+ \S+) \S+ \S+", r"\1 45.5 45.5")],
    ids=["charge", "momentum"],
)
def test_an_event_that_breaks_a_conservation_law_is_not_analysed(pattern, damage):
    head, _, last = oracle("pythias_partons", pythia_xmldoc(), Z_DECAYS, 10).rpartition("\nE ")
    Path("partons.hepmc").write_text(f"{head}\nE {re.sub(pattern, damage, last)}")
    drive("hadronise", "ProcessLevel:all = off\n", "partons.hepmc", "piped")
    assert events_in("piped") == 9
