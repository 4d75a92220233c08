"""Readers: files as people save them, Professor's conventions, and its bugs done right."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import WILD, make_bins, needs_data, plain_monomials

import prof_bayes as pb
from prof_bayes.formats.ipol import ipol_text
from prof_bayes.formats.limits import read_limits
from prof_bayes.formats.params import read_params, write_params
from prof_bayes.formats.priors import read_priors
from prof_bayes.formats.references import read_references
from prof_bayes.formats.results import read_finished_tune
from prof_bayes.formats.samples import read_samples, samples_text
from prof_bayes.formats.weights import apply_weights, read_weights
from prof_bayes.model.bins import Bins
from prof_bayes.model.constraints import Constraint
from prof_bayes.model.prior import Prior

NAMES = ["StringZ:aLund", "/Herwig/Hadronization/ClusterFissioner:ClMaxLight", "PMAS(6,1)"]
IPOL = """\
ProfVersion: 2.5.1
DataFormat: binned 3
ParamNames: a b
Dimension: 2
MinParamVals: 0.2 0.4
MaxParamVals: 2.0 2.0
---
/ANA/d01-x01-y01#0 0.0 0.005
  val: 2 1 10 2 -3  0.2 0.4 2.0 2.0
  err: 2 1 0.1 -1 0  0.2 0.4 2.0 2.0
/ANA/d01-x01-y01#2 0.01 0.02
  val: 2 2 1 2 3 4 5 6  0.5 0.5 1.5 2.5
  err: 2 0 0.2  0.5 0.5 1.5 2.5
"""
SAVED_AS = {
    "plain": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows comment": lambda text: ("# für die Tünes\n" + text).encode("cp1252"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "comments": lambda text: text.replace("\n", "  # why\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "decimal commas": lambda text: text.replace("0.5", "0,5").encode(),
    "Fortran": lambda text: text.replace("0.5", "5D-1").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("equals", [" ", " = "])
def test_typed_files_as_people_save_them(save, form, equals):
    def saved(*lines):
        return save(SAVED_AS[form]("".join(f"{name}{equals}{rest}\n" for name, rest in lines)))

    assert read_params(saved(*((name, "0.5") for name in NAMES))) == dict.fromkeys(NAMES, 0.5)
    assert read_limits(saved((NAMES[0], "0.5 2"), (NAMES[2], "0.5")), NAMES) == {
        NAMES[0]: (0.5, 2),
        NAMES[2]: (0.5, 0.5),
    }
    assert read_priors(saved((NAMES[1], "normal 0.5 2")), NAMES) == {NAMES[1]: Prior("normal", (0.5, 2))}
    (rule,) = read_weights(saved(("/ANA:OPT=1/d01#4:", "0.5 normA")))
    assert (rule.pattern, rule.ends, rule.weight, rule.norm) == ("/ANA:OPT=1/d01", (4, np.inf), 0.5, "normA")


@pytest.mark.parametrize("form", SAVED_AS)
def test_ipol_lines_have_their_own_order_and_box(save, form):
    surrogate = pb.load_surrogate(save(SAVED_AS[form](IPOL)))
    a, b = 0.6, 0.25
    expected = [10 + 2 * 0.5 - 3 * 0.375, 1 + 2 * a + 3 * b + 4 * a * a + 5 * a * b + 6 * b * b]
    assert surrogate.bins.numbers.tolist() == [0, 2]
    assert surrogate.values([1.1, 1.0]) == pytest.approx(expected)
    assert surrogate.errors([1.1, 1.0]) == pytest.approx([0, 0.2])


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_params, "a 1\na 2\n", ":2: a is given twice"),
        (read_params, "a 1,234\n", ":1: 1,234 is ambiguous"),
        (read_params, "a nan\n", ":1: expected a number"),
        (read_params, "a 1 2\n", ":1: expected a name and one value"),
        (read_params, "# nothing\n", "holds no parameters"),
        (read_limits, "a 1,2\n", ":1: 1,2 is ambiguous"),
        (read_limits, "a 2 1\n", ":1: the lower limit"),
        (lambda path: read_limits(path, ["aLund", "sigma"]), "\nalund 1 2\n", ":2: .* did you mean aLund"),
        (lambda path: read_priors(path, ["a"]), "a normal 1 0\n", ":1: .* positive sigma"),
        (lambda path: read_priors(path, ["a"]), "a cauchy 1 1\n", ":1: expected uniform"),
        (read_weights, "/A 1\n/ANA/d01\n", ":2: expected a histogram path and its weight"),
        (read_weights, "/ANA( 1\n", ":1: .* not a regular expression"),
        (read_weights, "/ANA 1 extraerr=5%\n", ":1: expected norm1"),
        (read_weights, "/ANA#-1: 1\n", ":1: bin numbers"),
        (pb.load_surrogate, IPOL.replace("2.5.1", "2.2.1"), ":1: ProfVersion 2.2.1"),
        (pb.load_surrogate, IPOL.replace("binned 3", "binned 2"), ":2: DataFormat"),
        (pb.load_surrogate, IPOL[:-9], ":13: .* truncated"),
        (pb.load_surrogate, IPOL[: IPOL.rindex("  err")], "truncated"),
        (pb.load_surrogate, IPOL[: IPOL.index("/ANA")], "holds no bins"),
        (pb.load_surrogate, IPOL.replace("#2", "#0"), ":11: .* given twice"),
        (pb.load_surrogate, IPOL.replace("val: 2 1", "val: 2 99"), ":9: order 99"),
        (pb.load_surrogate, IPOL.replace("Dimension: 2", "Dimension: 5000"), ":4: 5000 parameters"),
        (pb.load_surrogate, "aLund 0.5\n", ":1: is not an ipol file"),
    ],
)
def test_bad_input_names_file_line_and_cause(save, read, text, message):
    with pytest.raises(pb.InputError, match=f"a file.*{message}"):
        read(save(text))


def test_bare_values_are_numbered(save):
    assert read_params(save("# point\n1\n\n2e-1\n")) == {"PARAM0": 1, "PARAM1": 0.2}


@pytest.mark.parametrize(
    ("target", "taken"),
    [
        ("#2", [2]), ("#1:3", [1, 2]), ("#3:", [3, 4]), ("#:2", [0, 1]), ("@0", [2]), ("@0:1", [2, 3, 4]),
        ("@-1:1", [1, 2, 3, 4]), ("@-2:-1.5", [0]), ("@1e-3:1e-1", [2, 3]), ("@0:1e2", [2, 3, 4]), ("@:-1", [0, 1]),
    ],
)  # fmt: skip
def test_weight_ranges(save, target, taken):
    edges = [-2, -1, 0, 0.01, 1, 50]
    bins, _ = Bins.sort([("/A/h", n, edges[n], edges[n + 1]) for n in range(5)])
    assert np.flatnonzero(apply_weights(read_weights(save(f"/A/h{target} 2\n")), bins)[0] == 2).tolist() == taken


def test_weight_paths(save):
    paths = ["/A/d01-x01-y01", "/A/d01-x01-y010", "/A/d01-x01-y01[MUR2]", "/B:OPT=1/d01-x01-y01", "/C/pt"]
    bins, order = Bins.sort([(path, 0, 0, 1) for path in paths])
    rules = read_weights(save("/A 3\n/./d01-x01-y01 2\n/B/d01-x01-y01 5\n/Z 1\n"))
    weight, _, idle = apply_weights(rules, bins)
    assert weight[np.argsort(order)] == pytest.approx([2, 3, 3, 5, np.nan], nan_ok=True)
    assert [line.number for line in idle] == [4]


@needs_data
@pytest.mark.parametrize("name", ["atlas-a14", "atlas-az", "lep-multiplicities", "lep-shapes"])
def test_real_weights_files_lose_no_line(name):
    lines = [line.split() for line in (WILD / "weights" / name).read_text().splitlines() if line.startswith("/")]
    assert [rule.weight for rule in read_weights(WILD / "weights" / name)] == [float(words[1]) for words in lines]


@needs_data
def test_real_bin_ranges():
    paths = ["/ATLAS_2012_I1204784/d02-x01-y01", "/ATLAS_2014_I1300647/d01-x01-y02"]
    bins, _ = Bins.sort([(path, n, n, n + 1) for path in paths for n in range(30)])
    weight = apply_weights(read_weights(WILD / "weights/atlas-az"), bins)[0]
    assert bins.numbers[weight == 1].tolist() == [*range(24), *range(11)]


def test_apprentice_polynomial_and_rational(save):
    scaler = {"a": [-1, -1], "b": [1, 1], "Xmin": [0, 1], "Xmax": [2, 5], "scaleTerm": [1, 0.5], "pnames": None}
    entries = {
        "/A/h#1": {"dim": 2, "m": 1, "n": 1, "pcoeff": [1, 2, 3], "qcoeff": [4, 0.5, 1], "scaler": scaler},
        "/A/h#0": {"dim": 2, "m": 2, "pcoeff": [1, 2, 3, 4, 5, 6], "scaler": scaler},
        "__xmin": [1, 0],
        "__xmax": [3, 1],
    }
    surrogate, (a, b) = pb.load_surrogate(save(json.dumps(entries), "approx.json")), (0.5, -0.25)
    expected = [1 + 2 * b + 3 * a + 4 * b * b + 5 * a * b + 6 * a * a, (1 + 2 * b + 3 * a) / (4 + 0.5 * b + a)]
    assert surrogate.values([1.5, 2.5]) == pytest.approx(expected)
    assert surrogate.bins.xmax.tolist() == [1, 3]
    problem = pb.load_problem(
        surrogate, save(json.dumps({"/A/h#0": [expected[0], 0.01], "/A/h#1": [expected[1], 0.001]}), "d.json")
    )
    assert pb.tune(problem, minuit=pb.MinuitOptions(scan_num=64, scan_sampler="sobol")).minuit.gof < 1e-3


@pytest.mark.parametrize(
    "text", ['{"/A/h#0": [1]}', '{"/A/h": [1, 2]}', "[]", '{"/A/h#0": [1,', '{"/A/h#0": [1, 1], "/A/h#0": [2, 1]}']
)
def test_bad_json(save, text):
    for read in (pb.load_surrogate, lambda path: read_references(path, ["/A/h"])):
        with pytest.raises(pb.InputError, match="bad.json"):
            read(save(text, "bad.json"))


def test_apprentice_minimum_file(save):
    text = "# Objective: 12.3\n#\n# PNAME PVALUE # COMMENT\n#\na\t0.46 # ONBOUND [ 0.3 ... 0.46 ]\n"
    assert read_finished_tune(save(text)).point == {"a": 0.46}


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os').system('true') > 0",
        "a.real > 0",
        "a == 1",
        "a",
        "[a][0] > 0",
        "a > (lambda: 0)()",
        "c > 0",
        "a > 'b'",
        "a >",
    ],
)
def test_constraints_run_no_code(expression):
    with pytest.raises(pb.InputError, match="constraint"):
        Constraint(expression, ["a", "b"])


def test_constraints_take_generators_own_names():
    constraint = Constraint(f"0 < {NAMES[0]}^2 <= {NAMES[1]}/2 - sqrt({NAMES[2]})", NAMES)
    assert constraint(np.array([[1, 6, 4], [1, 5.9, 4], [0, 6, 4]])).tolist() == [True, False, False]


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.dictionaries(
        st.from_regex(r"[A-Za-z/][\w:/.()]{0,12}\w", fullmatch=True).filter(lambda n: "//" not in n), finite, min_size=1
    )
)
def test_points_round_trip(tmp_path_factory, point):
    path = tmp_path_factory.mktemp("point") / "params.dat"
    write_params(path, point)
    assert read_params(path) == point


@given(st.integers(1, 5), st.integers(0, 4), st.integers(0, 999), st.integers(-12, 12))
def test_ipol_and_samples_round_trip(tmp_path_factory, dimension, order, seed, magnitude):
    rng, path, names = (
        np.random.default_rng(seed),
        tmp_path_factory.mktemp("ipol") / "file",
        (*NAMES, "d", "e")[:dimension],
    )
    low, width, u = (
        rng.normal(size=dimension) * 10.0**magnitude,
        rng.uniform(1, 2, dimension) * 10.0**magnitude,
        rng.random((3, dimension)),
    )
    terms = plain_monomials(u, order)
    table = rng.normal(size=(4, terms.shape[1]))
    path.write_text(
        ipol_text({"Summary": "two\nlines"}, names, (low, low + width), make_bins(4, 2), {"val": (order, table)})
    )
    assert pb.load_surrogate(path).values(low + u * width) == pytest.approx(terms @ table.T, abs=1e-7)
    path.write_text(samples_text(names, low + u * width))
    assert read_samples(path, names) == pytest.approx(low + u * width, rel=1e-11, abs=0)
