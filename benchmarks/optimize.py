"""The problem of arXiv:2505.11675 with real Pythia: each search's answer, judged by two fresh runs.

    python benchmarks/optimize.py DIR [NAME ...]

NAME is an acquisition and a seed, such as bins-0. Repeating the command resumes it.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from prof_bayes.formats.params import write_params
from prof_bayes.formats.references import read_references
from prof_bayes.formats.runs import read_runs
from prof_bayes.formats.weights import read_weights
from prof_bayes.stats.objective import Objective
from prof_bayes.studies.pairing import select_observations

ROOT = Path(__file__).resolve().parents[1]
CARDS = ROOT / "share" / "cards"
SEARCHES = ["bins-0", "bins-1"]
BUDGET, EVENTS = 600_000, 250_000
PYTHIA = ["--generator", "pythia8", "--card", CARDS / "pythia-lep.cmnd", "-a", "ALEPH_1996_I428072"]
PYTHIA += ["--ranges", CARDS / "pythia-lep-full.ranges", "--events", EVENTS, "-j", 2, "-q"]


def prof2_bayes(*words: object) -> None:
    subprocess.run([sys.executable, ROOT / "bin" / "prof2-bayes", *map(str, words)], check=True)


def paper_objectives(directory: Path) -> list[float]:
    runs = read_runs(directory)
    references = read_references(None, runs.bins.histograms)
    measured = select_observations(runs.bins, references, read_weights("aleph-bayesopt")).measured
    data = measured.select(measured.weight > 0)
    rows = runs.bins.rows_of(data.bins)
    pairs = zip(runs.values[:, rows], runs.errors[:, rows], strict=True)
    return [float(Objective("paper")(data, values, errors)) for values, errors in pairs]


def table_row(directory: Path, name: str) -> str:
    acquisition, seed = name.split("-")
    search, fresh, point = directory / name, directory / f"{name}-fresh", directory / f"{name}.dat"
    problem = ["-R", "-w", "aleph-bayesopt", "--objective", "paper", "--budget", BUDGET, "--confirm", 0]
    prof2_bayes("optimize", *PYTHIA, *problem, "--acquisition", acquisition, "--seed", seed, "-o", search)
    summary = json.loads((search / "summary.json").read_text())
    write_params(point, summary["point"])
    prof2_bayes("run", *PYTHIA, "--point", point, "--replicas", 2, "--seed", seed, "-o", fresh)
    scores = paper_objectives(fresh)
    cells = [
        name,
        f"{summary['events']:,}",
        f"{summary['history'][-1]['objective']:.3f}",
        ", ".join(f"{score:.3f}" for score in scores),
        f"**{np.mean(scores):.3f}**",
        ", ".join(f"{value:.4g}" for value in summary["point"].values()),
    ]
    return f"| {' | '.join(cells)} |"


def main(directory: str, *names: str) -> None:
    print("| search | events | model's O | two fresh runs | their mean | point |")
    print("|---|---|---|---|---|---|")
    for name in names or SEARCHES:
        print(table_row(Path(directory), name), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
