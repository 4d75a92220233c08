"""Cards: their fields, against the real prof2-sample, and the braces that are no fields."""

import os
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import needs_professor, professor
from toy_runs import in_a_directory_with_blanks, points, records, toy, toy_after  # noqa: F401

from prof_bayes.cli.main import main
from prof_bayes.errors import InputError
from prof_bayes.formats.params import read_params
from prof_bayes.generate.templates import JOB_FIELDS, fields_of, fill, misspelt_field


def test_templates_take_formats_and_long_names_and_leave_vectors():
    values = {"StringZ:aLund": 0.25, "PMAS(6,1)": 172.5}
    assert fill("{StringZ:aLund} {PMAS(6,1):.2f} {1,2} {{x}}", values) == "0.25 172.50 {1,2} {x}"


def test_prepare_only_fills_several_cards_without_a_generator():
    Path("ee.in").write_bytes(b"\xef\xbb\xbfset A {a}\r\nset B {b}\r\nsaverun LEP EventGenerator\r\n")
    Path("pp.in").write_text("set C {c:.3f}\n")
    cards = shlex.split("--card ee.in -a X --events 100 --card pp.in -a Y Z --events 300")
    assert main(["run", "--generator", "herwig", *cards, "--ranges", "ranges.dat", "-n", "2", "--prepare-only"]) == 0
    point, seed = read_params("mc/0001/params.dat"), records()["0001"]["seed"]
    first, second = (Path(f"mc/0001/card-{number}.in").read_text() for number in (1, 2))
    assert first.startswith(f"set A {point['a']}\nset B {point['b']}\n") and first.count("saverun") == 1
    assert f"Seed {seed}\n" in first and "NumberOfEvents 100\n" in first
    assert f"set C {point['c']:.3f}\n" in second and f"Seed {seed + 1}\n" in second and "Events 300\n" in second


def test_a_misspelt_field_is_named_with_its_line(capsys):
    Path("card.in").write_text("# {unused}\nset A {a} {b} {c}\nset B {bb}\n")
    assert main(shlex.split("run --generator herwig --card card.in --ranges ranges.dat -n 1 --prepare-only")) == 1
    assert "card.in:3: no parameter is called bb: did you mean b?" in capsys.readouterr().err


def test_the_command_never_meets_a_shell():
    words = [*toy_after("(home / 'seen').write_text(sys.argv.pop())"), "$HOME; touch x {a}"]
    assert main(toy("-n", "1", command=words)) == 0
    assert Path("seen").read_text() == f"$HOME; touch x {points()[0, 0]}"


KNOWN = ["a", "b", "StringZ:aLund", *JOB_FIELDS]
VALUES = {"a": 0.25, "b": 1.5, "StringZ:aLund": 0.5, "seed": 7, "events": 100, "N": "0003"}


def sampled_by_professor(template):
    """Each filled card, with its point in full precision, which params.dat lacks."""
    Path("ab.dat").write_text("alpha 0.4 0.9\nkappa 1000 3000\n")
    Path("card").write_text(template)
    Path("point").write_text("alpha {alpha}\nkappa {kappa}\n")
    professor("prof2-sample", "-n", 3, "--seed", 5, "-t", "card", "-t", "point", "-o", "scan", "ab.dat")
    runs = sorted(Path("scan").glob("0*"))
    assert len(runs) == 3
    return [((run / "card").read_text(), read_params(run / "point") | {"N": run.name}) for run in runs]


@needs_professor
def test_formats_are_filled_letter_for_letter_as_by_professor():
    styles = ["", ":", ":<10.3f", ":*^+12.2e", ": .3g", ":,.1f", ":_.0f", ":010.4", ":.1%", ":#.0f", "::>9.2f", ":n"]
    template = "".join(f"x = {{alpha{style}}}|{{kappa{style}}}|\n" for style in styles)
    template += "out-{N}.yoda {N:>6} {alpha!s:.5} {{alpha}} {{{alpha},{kappa}}}\n"
    assert misspelt_field(template, ["alpha", "kappa", *JOB_FIELDS]) is None
    for theirs, values in sampled_by_professor(template):
        assert fill(template, values) == theirs


@needs_professor
def test_arithmetic_gives_professors_values():
    formulas = ["2*alpha", "alpha + kappa/1e3", "-alpha**2", "sqrt(alpha)*exp(-alpha)", "log(kappa)", "2*3"]
    formulas += ["Max(alpha, 0.6)", "Abs(cos(kappa))", "floor(kappa)", "kappa % 7", "(1 - alpha)/(1 + alpha)"]
    template = "".join(f"{{{formula}}}\n" for formula in formulas)
    for theirs, values in sampled_by_professor(template):
        ours = fill(template, values).split()
        assert list(map(float, ours)) == pytest.approx(list(map(float, theirs.split())), rel=1e-11)
        assert [word.isdigit() for word in ours] == [word.isdigit() for word in theirs.split()]


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{2*StringZ:aLund:.2f} {StringZ:aLund^2} { a }", "1.00 0.25 0.25"),
        ("{seed + 1} {events/4:d} {4*a:.1f} {seed:05d}", "8 25 1.0 00007"),
        ("{1,{a}} { {a}, {b} }", "{1,0.25} { 0.25, 1.5 }"),
    ],
)
def test_fields_beyond_professors(template, filled):
    assert misspelt_field(template, KNOWN) is None
    assert fill(template, VALUES) == filled


@pytest.mark.parametrize(
    "text",
    ["{1., 2.}", "{1e-3}", "{}", "93{3}", "(run){", "}(run)", "{up fsr:muRfac=0.5}", "{QCD: 0, EW: 2}", "{QCD: 2}"]
    + ["VAR{sqr(91.2)}", "{print $1}", "{on,off}"],
)
def test_the_generators_own_braces_stay(text):
    assert misspelt_field(text, KNOWN) is None
    assert fill(text, VALUES) == text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{2*aa}", "did you mean a?"),
        ("{aa:.3f}", "did you mean a?"),
        ("{aa: .3f}", "did you mean a?"),
        ("{max(aa, bb)}", "did you mean a?"),
        ("{StringZ:aLnd}", "did you mean StringZ:aLund?"),
        ("{2*StringZ:aLnd}", "cannot be read"),
        ("{a:.3ff}", "is not a format"),
        ("{a:.999999999f}", "is not a format"),
        ("{a:d}", "cannot be written in the format"),
        ("{N:d}", "cannot be written in the format"),
        ("{N+1}", "the run's name"),
        ("{2a}", "cannot be read"),
        ("{a,b}", "may hold only"),
        ("{a", "not closed"),
        ("a:.3f}", "not opened"),
        ("{{a},{b}}", "not opened"),
        ("{a:{b}}", "holds another"),
        ("{a.__class__}", "may hold only"),
        ("{a + __import__('os').mkdir('ran')}", "may hold only"),
    ],
)
def test_no_field_stays_unfilled_silently_and_none_is_run(text, complaint):
    assert complaint in misspelt_field(text, KNOWN)
    fill(text.replace(":d", "").replace("N+1", ""), VALUES)
    assert not Path("ran").exists()


@given(st.text("{}ab:!*+.2f ,", max_size=12))
def test_a_template_without_complaint_leaves_no_parameter_in_single_braces(text):
    if "{{" not in text and "}}" not in text and misspelt_field(text, KNOWN) is None:
        assert not re.search(r"\{[^{}]*(?<![\w.])[ab](?!\w)[^{}]*\}", fill(text, VALUES))


def test_a_value_that_is_no_number_is_an_error_and_a_jobs_fields_can_wait():
    with pytest.raises(InputError, match=r"\{log\(a - 1\)\} is not a finite number at a = 0.25"):
        fill("{log(a - 1)}", VALUES)
    assert fill("{a} {seed+1} {events:d}", {"a": 0.25}) == "0.25 {seed+1} {events:d}"
    with pytest.raises(InputError, match="needs events"):
        fill("{a*events}", {"a": 0.25})
    assert fields_of("{2*StringZ:aLund + b:.2f} {seed}", KNOWN) == ["StringZ:aLund", "b", "seed"]


def test_cards_share_an_analysis_and_a_job_script_stays_executable(capsys):
    Path("job.sh").write_text("echo {N} {seed} {2*a} {b:<6.3f}| {c}\n")
    Path("job.sh").chmod(0o755)
    flags = ["-n", "2", "--prepare-only", "--card", "job.sh", "-a", "X", "--card", "job.sh", "-a", "X"]
    assert main(toy(*flags)) == 0
    (a, b, c), seed = points()[1], records()["0001"]["seed"]
    assert Path("mc/0001/card-2.sh").read_text() == f"echo 0001 {seed + 1} {2 * a} {b:.3f} | {c}\n"
    assert os.access("mc/0001/card-2.sh", os.X_OK)
    assert main(toy(*flags, "X", "-o", "twice")) == 1
    assert "given twice for one card" in capsys.readouterr().err


def test_an_empty_card_is_refused(capsys):
    Path("card").write_text("\n")
    assert main(toy("-n", "1", "--card", "card")) == 1
    assert "card: is empty" in capsys.readouterr().err
