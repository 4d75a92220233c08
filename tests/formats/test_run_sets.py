"""Sets of runs: several files to a run, screening, and pooling."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, Toy, make_bins, needs_data, write_runs, yoda_text

import prof_bayes as pb
from prof_bayes.formats.pooling import pool
from prof_bayes.formats.runs import read_run, read_runs
from prof_bayes.formats.screening import screen
from prof_bayes.model.runs import Runs

FIRST = "/ANA0/d000-x01-y01"


def counted(expected, seed=0, histograms=4):
    """Poisson runs of the `expected` counts, a function (runs, 1) -> (runs, bins) of one parameter."""
    rng = np.random.default_rng(seed)
    points = (rng.permutation(40) + rng.random(40))[:, None] / 40
    counts = rng.poisson(expected(points)).astype(float)
    bins = make_bins(counts.shape[1], histograms)
    return Runs(tuple(map(str, range(40))), ("a",), points, bins, counts, np.sqrt(counts), np.full(40, np.nan))


def flat(points):
    return 500 * (1 + points) * np.ones(20)


REAL = {
    "steep": lambda a: 1e3 * np.exp(14 * a) * np.ones(20),
    "empty tails": lambda a: 1e4 * np.exp(-np.arange(20) * (0.6 + a / 2)),
    "rare": lambda a: 0.05 * (1 + a) * np.ones(20),
    "threshold": lambda a: np.c_[1e4 * (a - 0.4).clip(0) * np.ones(5), flat(a)[:, 5:]],
    "counts near 999": lambda a: 999 + 0 * flat(a),
}


@pytest.mark.parametrize("case", REAL)
@pytest.mark.parametrize("seed", range(10))
def test_what_is_real_stays(case, seed):
    runs = counted(REAL[case], seed)
    runs.values[3, 7] += 1e9
    runs.errors[3, 7] = np.hypot(runs.errors[3, 7], 1e9)
    found = screen(runs)
    assert set(found.left_out) <= {"filled in no run"} and len(found) == 40 and np.isfinite(found.values).all()


@pytest.mark.parametrize(("value", "error"), [(-999999, 0), (-999, 999), (9999, 0), (-1, 0), (1e30, 0), (3e7, 3e5)])
def test_placeholders_are_listed(value, error):
    runs = counted(flat)
    runs.values[[2, 5], 3] = value
    runs.errors[[2, 5], 3] = error
    found = screen(runs)
    assert found.left_out == {"placeholder value": [f"2: {FIRST}#3", f"5: {FIRST}#3"]}
    assert (
        np.argwhere(np.isnan(found.values)).tolist() == np.argwhere(np.isnan(found.errors)).tolist() == [[2, 3], [5, 3]]
    )


def test_whole_runs_and_histograms_are_listed():
    runs = counted(flat)
    for table in (runs.values, runs.errors):
        table[1] = 0
        table[2] *= 1e6
        table[3, :5] = 0
        table[:, 15:] = 0
    found = screen(runs)
    assert found.left_out == {
        "run of placeholders, or in other units": ["2"],
        "filled in no run": [runs.bins.paths[-1]],
        "run without events": ["1"],
        "histogram that one run does not fill": [f"3: {FIRST}"],
    }
    assert found.values.shape == (38, 15) and np.isnan(found.values).sum() == 5
    with pytest.raises(pb.InputError, match="no run fills"):
        screen(replace(runs, values=0 * runs.values))


@pytest.mark.parametrize("unfilled", [0, np.nan])
def test_each_histogram_comes_from_the_file_that_fills_it(tmp_path, unfilled):
    bins = make_bins(4, 2)
    (tmp_path / "params.dat").write_text("a 1\n")

    def write(name, values, count):
        counter = f"BEGIN YODA_COUNTER_V3 /ANA/sumw\n---\n{count} 1 1\nEND YODA_COUNTER_V3\n"
        (tmp_path / name).write_text(yoda_text(bins, np.array(values), np.zeros(4)) + counter)

    write("900.yoda", [1, 0, unfilled, unfilled], 5)
    write("7000.yoda", [unfilled, unfilled, 3, 4], 6)
    runs = read_runs([tmp_path])
    assert runs.values.tolist() == [[1, 0, 3, 4]] and list(runs.left_out.values()) == [["/ANA/sumw"]]
    write("7000.yoda", [2, 0, 3, 4], 6)
    with pytest.raises(pb.InputError, match=f"{FIRST} is given twice"):
        read_run(tmp_path)


@needs_data
def test_runs_at_two_energies_and_one_whose_second_job_failed(tmp_path):
    for run in sorted((DATA / "pp/mc").iterdir())[:12]:
        (tmp_path / run.name).mkdir()
        for file in run.iterdir():
            (tmp_path / run.name / file.name).symlink_to(file)
    whole = read_runs(tmp_path)
    assert len(whole.bins.histograms) == 94 and [len(names) for names in whole.left_out.values()] == [3]
    (tmp_path / "0004/7000.yoda.gz").unlink()
    lost = read_runs(tmp_path).values[4]
    changed = ~np.isclose(lost, whole.values[4], equal_nan=True)
    assert changed.sum() > 1000 and np.isnan(lost[changed]).all()


def test_pooled_runs_keep_each_number(tmp_path):
    toy = Toy()
    old = toy.runs(6, seed=1).select_bins(np.arange(20) < 12)
    old = replace(old, names=("b", "a"), points=old.points[:, [1, 0]])
    new = toy.runs(9, seed=2).select_bins(np.arange(20) >= 4)
    sources = [write_runs(tmp_path / "old", old), write_runs(tmp_path / "new", new)]
    with pytest.raises(pb.InputError, match="old: its runs lack c.* --fill c=VALUE"):
        read_runs(sources)
    with pytest.raises(pb.InputError, match="did you mean c"):
        read_runs(sources, fill={"C": 0.5})
    runs = read_runs([*sources, sources[0] / ".." / "old"], fill={"c": 0.5})
    assert runs.names == ("b", "a", "c") and len(set(runs.run_names)) == 15 and runs.bins.labels == toy.bins.labels
    assert runs.points == pytest.approx(np.r_[np.c_[old.points, np.full(6, 0.5)], new.points[:, [1, 0, 2]]])
    for key in ("values", "errors"):
        expected = np.full((15, 20), np.nan)
        expected[:6, :12] = getattr(old, key)
        expected[6:, 4:] = getattr(new, key)
        assert getattr(runs, key) == pytest.approx(expected, nan_ok=True)
    only_new = read_runs(sources, patterns=[toy.bins.paths[-1]])
    assert len(only_new) == 9 and only_new.left_out == {"source with no selected histogram": [str(sources[0])]}
    assert len(read_runs([sources[1], sources[0] / "0001", sources[0] / "0002"], fill={"c": 0.5})) == 11


@given(st.sets(st.integers(0, 7), min_size=1), st.sets(st.integers(0, 7), min_size=1))
def test_a_run_counts_once_and_a_replica_stays(first, second):
    runs = Toy().runs(8)
    parts = {name: runs.select(np.isin(range(8), list(own))) for name, own in (("x", first), ("y", second))}
    pooled = pool(parts)
    assert sorted(pooled.values[:, 0]) == sorted(runs.values[list(first | second), 0])
    assert len(pooled.left_out.get("run given twice", [])) == len(first & second)
    replicas = replace(parts["y"], values=parts["y"].values + 0.01)
    assert len(pool(parts | {"y": replicas})) == len(first) + len(second)


def test_a_run_given_again_with_another_analysis_gains_its_bins():
    runs = Toy().runs(5)
    pooled = pool({"x": runs.select_bins(np.arange(20) < 8), "y": runs})
    assert pooled.values.tolist() == runs.values.tolist()


def test_pooling_refuses_other_edges():
    runs = Toy().runs(5)
    moved = replace(runs, bins=replace(runs.bins, xmax=runs.bins.xmax + 0.01))
    with pytest.raises(pb.InputError, match=f"{FIRST} has different bins in x and y"):
        pool({"x": runs, "y": moved})
