"""Real Pythia and real Herwig through Rivet, with few events."""

import json
from pathlib import Path

import pytest

from prof_bayes.cli.main import main
from prof_bayes.errors import ProfBayesError
from prof_bayes.formats.histograms import yoda_objects
from prof_bayes.generate import herwig
from prof_bayes.generate.programs import find_program

pytest.importorskip("yoda")

CARDS = Path(__file__).parents[1] / "share" / "cards"
ALEPH = "ALEPH_1996_I428072"
MONASH = "aLund 0.68\nbLund 0.98\nprobStoUD 0.217\nprobQQtoQ 0.081\nalphaSvalue 0.1365\npTmin 0.5\n"
HERWIG_DEFAULT = "AlphaQCD 0.102337\nm_g 0.95\nm_s 0.45\nClMax 3.528693\nPSplit 0.914156\n"
MEASURED_MULTIPLICITY = 20.91


def needs(program):
    try:
        find_program(program)
        find_program("rivet-config")
    except ProfBayesError as error:
        return pytest.mark.skip(reason=str(error))
    return lambda test: test


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    (tmp_path / "my tune").mkdir()
    monkeypatch.chdir(tmp_path / "my tune")


def run(generator, card, points, *flags, analyses=(ALEPH,)):
    for name, text in points.items():
        Path(f"{name}.dat").write_text(text)
    files = [f"{name}.dat" for name in points]
    return main(["run", "--generator", generator, "--card", str(card), "-a", *analyses, "--point", *files, *flags])


def multiplicity(name, file="out.yoda.gz"):
    return yoda_objects(f"mc/{name}/{file}")[f"/{ALEPH}/d19-x01-y01"].mkScatter().point(0).y()


def plain_pythia_card(extra=""):
    Path("card.cmnd").write_text((CARDS / "pythia-lep.cmnd").read_text().partition("! The six")[0] + extra)
    return "card.cmnd"


@needs("pythia8-config")
def test_pythia_describes_lep_and_answers_to_parameters_and_seeds():
    points = {"monash": MONASH, "soft": MONASH.replace("0.68", "1.9")}
    assert run("pythia8", CARDS / "pythia-lep.cmnd", points, "--events", "600", "--replicas", "2") == 0
    assert multiplicity("monash-r0") == pytest.approx(MEASURED_MULTIPLICITY, abs=1.5)
    assert multiplicity("monash-r0") != multiplicity("monash-r1")
    assert multiplicity("soft-r0") > multiplicity("monash-r0") + 2
    assert json.loads(Path("mc/soft-r0/run.json").read_text())["versions"]["pythia8"].startswith("8.")


@needs("pythia8-config")
def test_pythia_takes_full_and_unique_short_names_and_several_cards():
    second = ["--card", plain_pythia_card(), "-a", "DELPHI_1996_I424112", "--events", "300", "--events", "20"]
    assert run("pythia8", "card.cmnd", {"p": "StringZ:aLund 1.9\nprobStoUD 0.3\n"}, *second) == 0
    assert "StringFlav:probStoUD = 0.3\n" in Path("mc/p-r0/card-2.cmnd").read_text()
    assert multiplicity("p-r0", "out-1.yoda.gz") > MEASURED_MULTIPLICITY + 1.5
    assert [yoda_objects(f"mc/p-r0/out-{n}.yoda.gz")["/RAW/_EVTCOUNT"].numEntries() for n in (1, 2)] == [300, 20]


@needs("pythia8-config")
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
    ],
)
def test_pythia_refuses_what_it_would_not_honour(extra, point, analysis, message, capsys):
    assert run("pythia8", plain_pythia_card(extra), {"p": point}, analyses=[analysis]) == 1
    assert message in capsys.readouterr().err
    assert not Path("mc").exists()


@needs("pythia8-config")
def test_a_cutoff_that_pythia_raises_by_itself_is_reported(caplog):
    assert run("pythia8", plain_pythia_card(), {"p": "TimeShower:pTmin 0.1"}, "--events", "10") == 0
    assert "in 1 of 1 runs, Pythia raised a pTmin" in caplog.text


@needs("Herwig")
def test_herwig_describes_lep_and_a_bad_point_costs_only_itself(capsys):
    points = {
        "default": HERWIG_DEFAULT,
        "soft": HERWIG_DEFAULT.replace("0.102337", "0.125"),
        "crashing": HERWIG_DEFAULT.replace("m_g 0.95", "m_g 0.8"),
    }
    assert run("herwig", CARDS / "herwig-lep.in", points, "--events", "400") == 1
    assert "1 of 3 runs failed" in capsys.readouterr().err
    assert multiplicity("default-r0") == pytest.approx(MEASURED_MULTIPLICITY, abs=2.5)
    assert multiplicity("soft-r0") > multiplicity("default-r0") + 1.5
    assert yoda_objects("mc/soft-r0/out.yoda.gz")["/RAW/_EVTCOUNT"].numEntries() == 400


@needs("Herwig")
@pytest.mark.parametrize(
    ("point", "analyses", "message"),
    [
        (HERWIG_DEFAULT.replace("0.102337", "5"), [ALEPH], "outside the specified limits"),
        (HERWIG_DEFAULT, [ALEPH, "ATLAS_2010_I882098"], "beams"),
        (HERWIG_DEFAULT, ["ALEPH_0"], "does not know the analysis ALEPH_0"),
    ],
)
def test_herwig_drops_no_value_or_analysis_silently(point, analyses, message, capsys):
    assert run("herwig", CARDS / "herwig-lep.in", {"p": point}, "--events", "10", analyses=analyses) == 1
    assert message in capsys.readouterr().err


@needs("Herwig")
def test_herwig_never_runs_hadrons_on_the_stand_in_pdf_sets(capsys):
    if not herwig._missing_pdf_sets():
        pytest.skip("Herwig's own PDF sets are installed")
    Path("pp.in").write_text(
        "read snippets/PPCollider.in\nset /Herwig/Particles/g:ConstituentMass {m_g}*GeV\n"
        "insert /Herwig/MatrixElements/SubProcess:MatrixElements 0 /Herwig/MatrixElements/MEqq2gZ2ff\n"
        "set /Herwig/Shower/ShowerHandler:MPIHandler NULL\n"
    )
    assert run("herwig", "pp.in", {"p": "m_g 0.95"}, "--events", "1", "--timeout", "60") == 1
    assert "lhapdf install CT14" in capsys.readouterr().err
