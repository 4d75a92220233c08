"""What the tests of real generators share. They run through Rivet, with few events."""

from pathlib import Path

import pytest
from support import needs_program, oracle

from prof_bayes.cli.main import main
from prof_bayes.formats.histograms import read_histograms

SHARE = Path(__file__).parents[2] / "share"
CARDS = SHARE / "cards"
ALEPH = "ALEPH_1996_I428072"
MEASURED_MULTIPLICITY = 20.91
# The spread of the charged multiplicity between events, as ALEPH measured it.
MULTIPLICITY_SPREAD = 6.4
EVENT_COUNTER = "/RAW/_EVTCOUNT"


def needs(*programs):
    """A mark that skips a test where Rivet or one of the programs is missing."""
    return needs_program(*programs, "rivet-config")


@pytest.fixture(autouse=True)
def in_tune_directory(tmp_path, monkeypatch):
    """Each test of a module that imports this runs in a directory with a blank in its name."""
    (tmp_path / "my tune").mkdir()
    monkeypatch.chdir(tmp_path / "my tune")


def default_point(name, **changes):
    """The text of a parameter file in share/points, with some values changed."""
    lines = (SHARE / "points" / f"{name}.dat").read_text().splitlines()
    values = dict(line.split() for line in lines if not line.startswith("#")) | changes
    return "".join(f"{key} {value}\n" for key, value in values.items())


def edited_card(name, old="", new=""):
    """A copy of a shipped card, with `old` replaced by `new`, or with `new` added."""
    text = (CARDS / name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new) if old else text + new)
    return name


def run(generator, card, points, *flags, analyses=(ALEPH,)):
    for name, text in points.items():
        Path(f"{name}.dat").write_text(text)
    files = [f"{name}.dat" for name in points]
    chosen = ["-a", *analyses] if analyses else []
    return main(["run", "--generator", generator, "--card", str(card), *chosen, "--point", *files, *flags])


def values(file, path):
    return read_histograms(file, lambda name: name == path)[path].value


def multiplicity(name, file="out.yoda.gz"):
    return values(f"mc/{name}/{file}", f"/{ALEPH}/d19-x01-y01")[0]


def events_in(name, file="out.yoda.gz"):
    return oracle("yoda_entries", f"mc/{name}/{file}", EVENT_COUNTER)


def error_of_difference(events):
    """Between the mean multiplicities of two independent runs of this size."""
    return MULTIPLICITY_SPREAD * (2 / events) ** 0.5
