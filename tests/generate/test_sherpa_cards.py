"""The text of Sherpa's cards, which needs no Sherpa."""

from pathlib import Path

import pytest

from prof_bayes.generate.cards import Card
from prof_bayes.generate.sherpa import Sherpa
from prof_bayes.generate.sherpa_cards import language_of
from prof_bayes.model.generator import Job

YAML = """\
EVENTS: 1M
BEAMS: [11, -11]
ALPHAS(MZ): {alpha}
EVENT_OUTPUT:
- HepMC3[mine]

AHADIC:
  STRANGE_FRACTION: {strange}
PROCESSES:
- 11 -11 -> 93 93 93{1}:
    Order: {QCD: 0, EW: 2}
"""


def test_a_yaml_card_is_filled_and_keeps_sherpas_own_braces(tmp_path):
    yaml = pytest.importorskip("yaml")
    generator = Sherpa([Card(YAML, Path("lep.yaml"))], ["alpha", "strange"])
    generator.prepare(Job({"alpha": 0.12, "strange": 0.5}, events=30, seed=77, directory=tmp_path))
    prepared = (tmp_path / "card.yaml").read_text()
    assert yaml.safe_load(prepared)["EVENT_OUTPUT"] == ["HepMC3[mine]"]
    assert yaml.safe_load(language_of(generator.cards[0]).without_outputs(prepared)) == {
        "BEAMS": [11, -11],
        "ALPHAS(MZ)": 0.12,
        "AHADIC": {"STRANGE_FRACTION": 0.5},
        "PROCESSES": [{"11 -11 -> 93 93 93{1}": {"Order": {"QCD": 0, "EW": 2}}}],
        "EVENTS": 30,
        "RANDOM_SEED": 77,
    }


@pytest.mark.parametrize(
    "card",
    [
        Card(YAML, Path("lep.yaml")),
        Card("(run){\n  STRANGE_FRACTION = {strange}; ALPHAS(MZ) {alpha} % {strange}\n}(run)\n", Path("Run.dat")),
    ],
)
def test_the_integration_depends_on_the_coupling_and_not_on_hadronisation(card):
    hard_process = language_of(card).hard_process_text(card)
    assert "{alpha}" in hard_process
    assert "{strange}" not in hard_process


@pytest.mark.parametrize(
    ("name", "text", "tag"),
    [
        ("Run.dat", "(run){\n  EVENTS 5M; NJET:=3; PT_MAX {a};\n}(run)\nProcess 11 -11 -> 93 93{NJET};\n", "93{NJET};"),
        ("lep.yaml", "PT_MAX: {a}\nPROCESSES:\n- 11 -11 -> 93 93{$(NJET)}:\n", "93{$(NJET)}:"),
    ],
)
def test_sherpas_own_tags_stay_also_when_the_generator_is_built_again(name, text, tag, tmp_path):
    generator = Sherpa(Sherpa([Card(text, Path(name))], ["a"]).cards, ["a"])
    generator.prepare(Job({"a": 0.5}, events=30, seed=77, directory=tmp_path))
    (filled,) = (file.read_text() for file in tmp_path.iterdir())
    assert tag in filled
    assert "5M" not in filled
