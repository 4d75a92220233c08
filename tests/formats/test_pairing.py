"""Predictions against references: other edges, other units, several axes, and the small faulty inputs."""

from dataclasses import replace

import numpy as np
import pytest
from support import DATA, cli, make_bins, references_of, summary

import prof_bayes as pb
from prof_bayes.formats.text import Line
from prof_bayes.formats.weights import parse_rule
from prof_bayes.model.histogram import ErrorSource, SourceKind
from prof_bayes.studies.pairing import select_observations

FAULTS = DATA.parent / "faults"
needs_faults = pytest.mark.skipif(not FAULTS.is_dir(), reason=f"the faulty inputs are not in {FAULTS}")
BINS = make_bins(8, 2)
FIRST, SECOND = BINS.histograms
MEASURED = np.arange(10.0, 18)


def rules(*lines):
    return [parse_rule(Line(text, "weights", number)) for number, text in enumerate(lines, 1)]


def with_edges(edges):
    references = references_of(BINS, MEASURED, 0.1)
    references[FIRST] = replace(references[FIRST], xmin=np.array(edges[:-1]), xmax=np.array(edges[1:]))
    return references


@pytest.mark.parametrize("edges", [[0.2, 1.2, 2.2, 3.2, 4.2], [0, 2, 4, 6, 8], [0, 1, 2, 3, 9], [0, 1, 2, 3.5, np.inf]])
def test_other_edges_are_refused_unless_left_out(edges):
    with pytest.raises(pb.InputError, match=f"other bin edges .* in {FIRST}: .* weight 0"):
        select_observations(BINS, with_edges(edges))
    assert select_observations(BINS, with_edges(edges), rules("/ 1", f"{FIRST} 0")).measured.weight.sum() == 4


@pytest.mark.parametrize("edges", [[0, 1.001, 2, 3, 4], [-np.inf, 1, 2, 3, np.inf], [np.nan] * 5])
def test_rounded_open_and_unknown_edges_pass(edges):
    selection = select_observations(BINS, with_edges(edges))
    assert selection.measured.weight.sum() == 8 and not selection.warnings


@pytest.mark.parametrize("factor", [1e-3, 100, 1e6])
def test_other_units_are_refused_unless_left_out_or_normalised(factor):
    references = references_of(BINS, MEASURED, 0.1)
    predictions = np.outer([0.8, 1.3], MEASURED * np.repeat([1, factor], 4))
    with pytest.raises(pb.InputError, match=f"other units .*: {SECOND} .* weight 0"):
        select_observations(BINS, references, predictions=predictions)
    for way_out, fitted in (("0", 4), ("1 normA", 8)):
        selection = select_observations(BINS, references, rules("/ 1", f"{SECOND} {way_out}"), predictions=predictions)
        assert selection.measured.weight.sum() == fitted


def test_a_poor_tail_or_a_steep_response_is_not_another_unit():
    references = references_of(BINS, MEASURED, 0.1)
    tail = np.outer([1, 1.1], MEASURED * [1, 1, 1e-4, 0, 1, 1, 1, 1e4])
    for predictions in (tail, np.outer([1e-4, 1e4], MEASURED)):
        assert not select_observations(BINS, references, predictions=predictions).left_out
    unfilled = select_observations(BINS, references, predictions=tail * np.repeat([1, 0], 4))
    assert unfilled.left_out == {"predicted as zero throughout": [SECOND]}


def test_a_rate_that_the_generator_all_but_lacks_is_not_another_unit():
    bins = make_bins(6, 6)
    references = references_of(bins, np.ones(6), 0.1)
    assert not select_observations(bins, references, predictions=np.array([[1e-5, 1, 1, 1, 1, 1]])).left_out
    with pytest.raises(pb.InputError, match="other units"):
        select_observations(bins, references, predictions=np.full((1, 6), 1e-3))


def write_map_and_counter(file, a, prefix="", y_edges="0, 2, 5"):
    """A map of 2 × 2 bins and a counter, whose five numbers have the slopes 1 to 5 in a, and errors of 0.1."""
    grid = np.pad(10 + a * np.array([[1.0, 2.0], [3.0, 4.0]]), 1).ravel()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        f"BEGIN YODA_ESTIMATE2D_V3 {prefix}/T/map\n---\nEdges(A1): [0, 1, 3]\nEdges(A2): [{y_edges}]\n"
        'ErrorLabels: ["stat"]\n' + "".join(f"{z} -0.1 0.1\n" for z in grid) + "END YODA_ESTIMATE2D_V3\n"
        f"BEGIN YODA_COUNTER_V3 {prefix}/T/rate\n---\n{10 + 5 * a} 0.01 9\nEND YODA_COUNTER_V3\n"
    )


def test_tuning_to_two_axes_and_a_counter(tmp_path):
    for run, a in enumerate(np.linspace(0, 1, 8)):
        write_map_and_counter(tmp_path / f"mc/{run}/out.yoda", a)
        (tmp_path / f"mc/{run}/params.dat").write_text(f"a {a}\n")
    write_map_and_counter(tmp_path / "ref/T.yoda", 0.4, "/REF")
    assert cli("tune", tmp_path / "mc", "-d", tmp_path / "ref", "-o", tmp_path / "out") == 0
    minuit = summary(tmp_path / "out")["minuit"]
    assert minuit["point"]["a"] == pytest.approx(0.4, abs=1e-3)
    assert minuit["errors"]["a"] == pytest.approx((0.02 / 55) ** 0.5, rel=0.01)
    assert "BEGIN YODA_SCATTER3D_V2 /T/map" in (tmp_path / "out/ipolhistos.yoda").read_text()

    data = pb.load_result(tmp_path / "out").problem.data
    assert data.error_sources == {"/T/map": [ErrorSource("stat", SourceKind.INDEPENDENT)]}
    areas = np.array([2, 4, 3, 6])
    factors = replace(data, norm=np.array(["normA"] * 4 + [""])).norm_factors(np.ones(5))
    assert factors[0] == pytest.approx(data.value[:4] @ areas / 15)

    write_map_and_counter(tmp_path / "ref/T.yoda", 0.4, "/REF", y_edges="0, 3, 5")
    with pytest.raises(pb.InputError, match="/T/map#0 is predicted from 0 to 2, and measured from 0 to 3"):
        pb.load_problem(tmp_path / "mc", tmp_path / "ref")


@needs_faults
@pytest.mark.parametrize(
    ("name", "bins", "listed"),
    [
        ("yoda1-gap", 4, 0),
        ("yoda1-rounded-edges", 4, 0),
        ("two-energies", 8, 0),
        ("other-energy", 4, 1),
        ("placeholder-values", 4, 2),
        ("open-last-bin", 4, 0),
    ],
)
def test_faulty_inputs_give_the_true_point(tmp_path, name, bins, listed):
    assert cli("tune", FAULTS / name / "mc", "-d", FAULTS / name / "ref", "-o", tmp_path) == 0
    found = summary(tmp_path)
    assert found["minuit"]["point"]["a"] == pytest.approx(0.4, abs=5e-4) and found["minuit"]["gof"] < 0.01
    assert found["inputs"]["bins"] == bins and sum(map(len, found["inputs"]["left_out"].values())) == listed
    assert not [warning for warning in found["warning_details"] if warning["kind"].startswith("inputs.")]


@needs_faults
def test_runs_behind_an_ipol_file_may_have_used_params(tmp_path):
    runs, references = FAULTS / "used-params/mc", FAULTS / "used-params/ref"
    assert cli("ipol", runs, tmp_path / "ipol.dat", "--pname", "used_params", "--order", 1) == 0
    assert cli(tmp_path / "ipol.dat", "-d", references, "-r", runs, "-o", tmp_path / "out") == 0
    assert summary(tmp_path / "out")["minuit"]["point"]["a"] == pytest.approx(0.4, abs=5e-4)


@needs_faults
@pytest.mark.parametrize(
    ("name", "message"), [("shifted-reference", "other bin edges"), ("wrong-units", "other units")]
)
def test_faulty_inputs_are_refused(name, message):
    with pytest.raises(pb.InputError, match=f"{message}.*/T/d0.*weight 0"):
        pb.load_problem(FAULTS / name / "mc", FAULTS / name / "ref")
