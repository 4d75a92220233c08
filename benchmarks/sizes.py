"""Each command's time and memory at several sizes, and its Python call's time: python benchmarks/sizes.py [SIZE...]"""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from made_up import made_up, write_runs, write_stand_in
from timing import LEP, OURS, row, timed

# parameters, bins, runs, order
SIZES = {
    "small": (3, 100, 40, 2),
    "LEP": None,
    "10 × bins": (6, 19_340, 168, 3),
    "10 × runs": (6, 1934, 1680, 3),
    "20 parameters": (20, 1934, 400, 2),
}
PROFESSOR, PEER_LIMIT = Path(os.environ["PROFESSOR_BIN"]), 15
PROBLEM = "pb.load_problem(ipol, ref)"
CALLS = {
    "ipol": "pb.build_surrogate(pb.load_runs(mc, jobs=2))",
    "tune": f"pb.tune({PROBLEM})",
    "tune --sampler mcmc": f"pb.tune({PROBLEM}, 'mcmc')",
    "predict": "pb.predict(pb.load_result(out))",
    "report": "pb.save_report({'tune': pb.load_result(out)}, 'report')",
    "closure": "r = pb.load_runs(mc, jobs=2); "
    "pb.closure(pb.load_problem(pb.build_surrogate(r), ref), r, trials=10, jobs=2)",
    "compare": f"p = {PROBLEM}; r = pb.run_methods(p, ['minuit', 'nested', 'mcmc']); "
    "pb.compare({name: pb.Tune.of(r[name]) for name in r}, p)",
}


def measure(size: str, work: Path) -> dict[str, str]:
    inputs, ipol, out = LEP, LEP / "professor" / "ipol.dat", work / "out"
    if SIZES[size] is not None:
        write_runs(work / "mc", made_up(work, *SIZES[size]))
        inputs, ipol = work, work / "ipol.dat"
    mc, ref = inputs / "mc", inputs / "ref"
    commands = {
        "ipol": ["ipol", mc, "-j", 2],
        "tune": [ipol, "-d", ref, "-o", out],
        "tune --sampler mcmc": [ipol, "-d", ref, "--sampler", "mcmc"],
        "predict": ["predict", out],
        "report": ["report", out],
        "closure": ["closure", mc, "-d", ref, "-j", 2, "--trials", 10],
        "compare": ["compare", ipol, "-d", ref],
    }
    peers = {"ipol": [mc, "-j", 2, "--order", (SIZES[size] or [3])[-1]], "tune": [ipol, "-d", ref, "--filter"]}
    setting = f"import time, prof_bayes as pb; mc, ref, ipol, out = {tuple(map(str, (mc, ref, ipol, out)))}"
    cells = {}
    for name, words in commands.items():
        whole = timed(*OURS, *words)
        program = f"{setting}; t = time.perf_counter(); {CALLS[name]}; print(time.perf_counter() - t)"
        call = timed("env", "OMP_NUM_THREADS=1", sys.executable, "-c", program)
        cells[name] = f"{whole} ({float(call.output.split()[-1]):.2f} s)"
        if name in peers:
            cells[f"prof2-{name}"] = str(timed(PROFESSOR / f"prof2-{name}", *peers[name], limit=PEER_LIMIT))
    write_stand_in(work, ipol)
    stand_in = [sys.executable, str(Path(__file__).resolve().with_name("stand_in.py")), str(work / "table.npz")]
    generator = ["--generator", "command", "--command", shlex.join(stand_in) + " {params} {seed} {events} {output}"]
    generator += ["--ranges", work / "ranges", "-j", 2]
    cells["run"] = str(timed(*OURS, "run", *generator, "-n", len(list(mc.iterdir())), "--events", 30_000))
    cells["optimize"] = str(timed(*OURS, "optimize", *generator, "-d", ref, "--budget", 5_000_000))
    return cells


if __name__ == "__main__":
    columns = {}
    for size in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            columns[size] = measure(size, Path(scratch))
        print(size, columns[size], file=sys.stderr, flush=True)
    row("command", *columns)
    row(*["---"] * (1 + len(columns)))
    for name in columns[size]:
        row(f"`{name}`", *(cells[name] for cells in columns.values()))
    print(f"\n`--help`: {timed(*OURS, 'compare', '--help', repeats=5)}")
    with tempfile.TemporaryDirectory() as scratch:
        chains = ["--sampler", "mcmc", "--chains", 6, "--steps", 10**6, "-o", scratch]
        print(f"6 × 10⁶ steps: {timed(*OURS, LEP / 'professor' / 'ipol.dat', '-d', LEP / 'ref', *chains)}")
        print(f"`predict` from their 10⁶ samples: {timed(*OURS, 'predict', scratch)}")
