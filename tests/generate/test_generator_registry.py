"""Generators by kind, and rebuilt from their records."""

import gzip
import json
import sys
from pathlib import Path

import pytest
from real_generators import ALEPH, CARDS, SHARE, in_tune_directory, needs  # noqa: F401

from prof_bayes.cli.main import main
from prof_bayes.errors import InputError, ProfBayesError
from prof_bayes.formats.params import read_params
from prof_bayes.generate import registry
from prof_bayes.generate.cards import Card, CardGenerator
from prof_bayes.generate.command import Command
from prof_bayes.generate.registry import Recipe, recipe_of, register_generator, stored_recipe
from prof_bayes.model.generator import Outcome

ONE_COUNTER = "BEGIN YODA_COUNTER_V3 /A/n\nPath: /A/n\nType: Counter\n---\n1 1 1\nEND YODA_COUNTER_V3\n"


def through_json(generator):
    return Recipe.from_json(json.loads(json.dumps(recipe_of(generator).to_json())))


@pytest.mark.parametrize(
    ("kind", "card", "point", "more"),
    [
        pytest.param("pythia8", "pythia-lep.cmnd", "monash", ["StringPT:sigma"], marks=needs("pythia8-config")),
        ("herwig", "herwig-lep.in", "herwig-default", []),
        pytest.param(
            "herwig+pythia8", "herwig-string-lep.in", "herwig-string-default", ["rFactC"], marks=needs("pythia8-config")
        ),
        ("sherpa", "sherpa-lep.dat", "sherpa-default", []),
    ],
)
def test_a_generator_is_rebuilt_from_its_record_without_its_files(kind, card, point, more):
    Path(card).write_text((CARDS / card).read_text())
    names = (*read_params(SHARE / "points" / f"{point}.dat"), *more)
    first = Recipe(kind, (Card.read(card, [ALEPH], 3), Card.read(card, ["MC_XS"], 1)), names).build()
    Path(card).unlink()
    recipe = through_json(first)
    assert recipe.build().settings() == first.settings()
    assert recipe.with_analyses([["B"], ["C", "D"]]).build().settings()["analyses"] == [["B"], ["C", "D"]]
    with pytest.raises(InputError, match="each of the 2 cards needs one -a"):
        recipe.with_analyses(["B"])


def test_a_stored_command_is_built_only_on_request():
    first = Command(["./mc", "{params}", "{seed}", "{output}"], [], ["a"])
    with pytest.raises(InputError, match="never run unasked"):
        through_json(first).build()
    assert through_json(first).build(allow_command=True).settings() == first.settings()


def test_a_damaged_record_and_an_unknown_kind_are_named():
    with pytest.raises(InputError, match="result.json: is not a whole record"):
        Recipe.from_json({"kind": "herwig"}, "result.json")
    with pytest.raises(InputError, match="did you mean pythia8?"):
        Recipe("pythia", (Card(),), ()).build()


def test_a_users_class_becomes_a_generator_of_the_command_line(monkeypatch):
    monkeypatch.setattr(registry, "_kinds", dict(registry._kinds))

    @register_generator
    class Echo(CardGenerator):
        kind = "echo"
        card_suffix = ".txt"

        def check(self, ranges):
            pass

        def _run(self, part):
            part.output.write_bytes(gzip.compress(ONE_COUNTER.encode()))
            return Outcome(versions={"echo": part.card_file.read_text()})

    Path("card.txt").write_text("a is {a}")
    Path("p.dat").write_text("a 3")
    assert main(["run", "--generator", "echo", "--card", "card.txt", "--point", "p.dat", "-j", "1"]) == 0
    assert json.loads(Path("mc/p-r0/run.json").read_text())["versions"]["echo"] == "a is 3.0\n"
    assert isinstance(stored_recipe("mc").build(), Echo)
    with pytest.raises(ProfBayesError, match="called herwig already"):
        register_generator(type("Other", (Echo,), {"kind": "herwig"}))


def run_script(*flags):
    Path("p.dat").write_text("a 3")
    command = f"{sys.executable} mc.py {{output}} {{seed}} {{a}}"
    return main(["run", "--generator", "command", "--command", command, "--point", "p.dat", *flags])


def test_an_edited_script_does_not_add_to_the_runs_of_the_old_one(capsys):
    script = f"import sys\nopen(sys.argv[1], 'w').write({ONE_COUNTER!r})\n"
    Path("mc.py").write_text(script)
    assert run_script() == 0
    assert run_script("--replicas", "2") == 0
    Path("mc.py").write_text(script + "# edited\n")
    assert run_script("--replicas", "3") == 1
    assert "mc.py" in capsys.readouterr().err


@needs("rivet")
def test_a_command_is_not_run_with_a_misspelt_analysis_option(capsys):
    assert run_script("-a", "ATLAS_2014_I1300647:LMOD=MU") == 1
    assert "has no option LMOD=MU" in capsys.readouterr().err
