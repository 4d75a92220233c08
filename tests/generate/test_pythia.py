"""Real Pythia through Rivet."""

import json
import math
from pathlib import Path

import pytest
from real_generators import (
    ALEPH,
    CARDS,
    MEASURED_MULTIPLICITY,
    default_point,
    error_of_difference,
    events_in,
    in_tune_directory,  # noqa: F401
    multiplicity,
    needs,
    run,
    values,
)

from prof_bayes.generate.cards import Card
from prof_bayes.generate.pythia import Pythia8

pytestmark = needs("pythia8-config")


def plain_pythia_card(extra=""):
    Path("card.cmnd").write_text((CARDS / "pythia-lep.cmnd").read_text().partition("! The six")[0] + extra)
    return "card.cmnd"


def test_pythia_describes_lep_and_answers_to_parameters_and_seeds():
    points = {"monash": default_point("monash"), "soft": default_point("monash", aLund=1.9)}
    assert run("pythia8", CARDS / "pythia-lep.cmnd", points, "--events", "600", "--replicas", "2") == 0
    assert multiplicity("monash-r0") == pytest.approx(MEASURED_MULTIPLICITY, abs=1.5)
    assert multiplicity("monash-r0") != multiplicity("monash-r1")
    assert multiplicity("soft-r0") > multiplicity("monash-r0") + 2
    assert json.loads(Path("mc/soft-r0/run.json").read_text())["versions"]["pythia8"].startswith("8.")


def test_pythia_takes_full_and_unique_short_names_and_several_cards():
    second = ["--card", plain_pythia_card(), "-a", "DELPHI_1996_I424112", "--events", "300", "--events", "20"]
    assert run("pythia8", "card.cmnd", {"p": "StringZ:aLund 1.9\nprobStoUD 0.3\n"}, *second) == 0
    assert "StringFlav:probStoUD = 0.3\n" in Path("mc/p-r0/card-2.cmnd").read_text()
    assert multiplicity("p-r0", "out-1.yoda.gz") > MEASURED_MULTIPLICITY + 1.5
    assert [events_in("p-r0", f"out-{n}.yoda.gz") for n in (1, 2)] == [300, 20]


@pytest.mark.parametrize(
    ("extra", "point", "analysis", "message"),
    [
        ("", "aLund 1", ALEPH, "HiddenValley:aLund or StringZ:aLund"),
        ("", "probStoUDD 0.2", ALEPH, "did you mean probStoUD?"),
        ("", "StringZ:aLund 2.5", ALEPH, "keeps StringZ:aLund between 0 and 2"),
        ("StringZ:bLund = 0.1\n", "probStoUD 0.2", ALEPH, "card.cmnd:11: the card sets StringZ:bLund to 0.1"),
        ("StringZ:aLund = {a}\nTune:ee = 3\n", "a 1.1", ALEPH, "but Pythia would use 0.3"),
        ("StringZ:xLund = 1\n", "probStoUD 0.2", ALEPH, "card.cmnd:11: Pythia does not understand"),
        ("", "probStoUD 0.2", "ALEPH_0", "does not know the analysis ALEPH_0"),
        ("", "probStoUD 0.2", "ATLAS_2013_I1217863:LMOD=MU", "no option LMOD=MU: its .info file declares LMODE="),
        ("", "probStoUD 0.2", "ATLAS_2013_I1217863:LMODE=MUON", "no option LMODE=MUON"),
        ("PartonShowers:model = 3\n", "StringZ:aLund 0.5", ALEPH, "once started. Set Dire:Tune = 0"),
        ("StringZ:aLund = {2*a}\n", "a 1.2", ALEPH, "2*a would be 2.4, but Pythia keeps"),
        ("JetMatching:merge = on\n", "probStoUD 0.2", ALEPH, "JetMatching:merge needs a main program"),
        ("Merging:doKTMerging = on\n", "probStoUD 0.2", ALEPH, "--generator command"),
        ("Main:subrun = 1\nMain:subrun = 2\n", "probStoUD 0.2", ALEPH, "give each subrun its own --card"),
        ("/* a note\n", "probStoUD 0.2", ALEPH, "comment is never closed"),
    ],
)
def test_pythia_refuses_what_it_would_not_honour(extra, point, analysis, message, capsys):
    assert run("pythia8", plain_pythia_card(extra), {"p": point}, analyses=[analysis]) == 1
    assert message in capsys.readouterr().err
    assert not Path("mc").exists()


def test_a_cutoff_that_pythia_raises_by_itself_is_reported(caplog):
    assert run("pythia8", plain_pythia_card(), {"p": "TimeShower:pTmin 0.1"}, "--events", "10") == 0
    assert "in 1 of 1 runs, Pythia raised a pTmin" in caplog.text


def test_the_seed_and_parameters_count_after_a_subrun_line():
    points = {"usual": "StringZ:aLund 0.68", "soft": "StringZ:aLund 2"}
    assert run("pythia8", plain_pythia_card("Main:subrun = 1\n"), points, "--events", "200", "--replicas", "2") == 0
    assert multiplicity("usual-r0") != multiplicity("usual-r1")
    assert multiplicity("soft-r0") > multiplicity("usual-r0") + 2


def test_a_declared_analysis_option_is_used():
    assert run("pythia8", plain_pythia_card(), {"p": "probStoUD 0.2"}, "--events", "5", analyses=["MC_JETS:R=0.7"]) == 0
    assert values("mc/p-r0/out.yoda.gz", "/MC_JETS:R=0.7/jet_multi_inclusive")[0] > 0


def write_soft_quark_pairs(file, events):
    """A Les Houches file of e+e- -> u ubar with a low scale, which for POWHEG means no hard emission."""
    event = (
        "<event>\n4 1 1 2.0 0.0078 0.118\n"
        "11 -1 0 0 0 0 0 0 45.6 45.6 0 0 9\n-11 -1 0 0 0 0 0 0 -45.6 45.6 0 0 9\n"
        "2 1 1 2 501 0 45.6 0 0 45.6 0 0 9\n-2 1 1 2 0 501 -45.6 0 0 45.6 0 0 9\n</event>\n"
    )
    start = '<LesHouchesEvents version="1.0">\n<init>\n11 -11 45.6 45.6 0 0 0 0 3 1\n1 0 1 1\n</init>\n'
    Path(file).write_text(start + event * events + "</LesHouchesEvents>\n")


def test_powheg_cards_get_their_veto(tmp_path_factory):
    lhe = tmp_path_factory.mktemp("events") / "powheg.lhe"
    write_soft_quark_pairs(lhe, 200)
    card = f"Beams:frameType = 4\nBeams:LHEF = {lhe}\nPDF:lepton = off\nTimeShower:pTmaxMatch = 2\n"
    found = {}
    for veto in (0, 1):
        Path("card.cmnd").write_text(card + f"POWHEG:nFinal = 2\nPOWHEG:veto = {veto}\n")
        assert run("pythia8", "card.cmnd", {"p": "probStoUD 0.2"}, "--events", "200", "-o", f"mc/{veto}") == 0
        found[veto] = multiplicity(f"{veto}/p-r0")
    assert found[1] < found[0] - 4 * error_of_difference(200)


def test_limits_and_defaults_are_those_of_pythias_manual():
    card = Card("StringZ:aLund = {a:.3f}\nStringZ:bLund = {b}\nBeams:eCM = {energy}\n")
    generator = Pythia8([card], ["a", "b", "energy", "probStoUD"])
    assert generator.limits(["a", "energy", "probStoUD"]) == {"a": (0, 2), "energy": (0, math.inf), "probStoUD": (0, 1)}
    assert generator.defaults(["b", "probStoUD"]) == pytest.approx({"b": 0.98, "probStoUD": 0.217})
