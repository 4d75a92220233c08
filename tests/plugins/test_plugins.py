"""A method, a surrogate and a generator, one short file each, go through `compare` with no edit to the package."""

import numpy as np
import plane_surrogate
import pytest
import scan_method  # noqa: F401
import toy_generator as toy
from formula_generator import Formula

import prof_bayes as pb
from prof_bayes.generate.store import Request, RunStore


def test_compare_runs_them(tmp_path):
    points = np.array(list(toy.TRUTH.values())) + np.random.default_rng(0).uniform(-0.1, 0.1, (8, 3))
    with RunStore(tmp_path / "mc", Formula(), "grid") as store:
        store.generate([Request(str(n), dict(zip("abc", p, strict=True)), 10**7) for n, p in enumerate(points)])
    runs = pb.load_runs(tmp_path / "mc")
    surrogate = pb.build_surrogate(runs, pb.FitOptions(kind="plane"))
    problem = pb.load_problem(surrogate, toy.write_reference(tmp_path / "ref"))
    results = pb.run_methods(problem, ["scan", "minuit"])
    with RunStore(tmp_path / "fresh", Formula(), "compare") as store:
        tunes = {name: pb.Tune.of(result) for name, result in results.items()}
        record = pb.compare(tunes, problem, store=store, replicas=2, events=10**7)
    assert record["rerun"] and record["inputs"]["bins"] == 60
    for entry in record["tunes"].values():
        assert entry["point"] == pytest.approx(toy.TRUTH, abs=0.02) and entry["objective"] < 1

    pb.save_result(results["scan"], tmp_path / "scan")
    loaded = pb.load_result(tmp_path / "scan")
    assert isinstance(loaded.problem.surrogate, plane_surrogate.Plane)
    assert np.array_equal(loaded.problem.values(points), problem.values(points))
    assert (loaded.spec.method, loaded.spec.surrogate.fit.kind) == ("scan", "plane")

    # A bin that one tune's run leaves empty counts for none of them.
    tunes["far"] = pb.Tune(toy.TRUTH | {"a": 0.68})
    with RunStore(tmp_path / "gaps", Formula(gap_from=0.65), "compare") as store:
        record = pb.compare(tunes, problem, store=store, replicas=1, events=10**7)
    assert record["inputs"]["bins"] == 59 and record["stability"]["as given"]["ranking"][-1] == "far"
    assert ["/TOY/d01-x01-y01#0"] in record["inputs"]["left_out"].values()
