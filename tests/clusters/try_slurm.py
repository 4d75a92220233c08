"""Work through a real Slurm with share/parsl/slurm.py. `make slurm` runs this; it needs root.

Name steps as arguments to run only those.
"""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import one_node_slurm as slurm

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests"))

import toy_generator  # noqa: E402

GRID_RUNS = 12
HELD_RUN = "0006"
PATIENCE = 900  # seconds, for any one step
PROGRAM = [sys.executable, ROOT / "bin" / "prof2-bayes"]
# The same, but a run is taken as hung after seconds and not after five minutes.
IMPATIENT = "from prof_bayes.generate import watchdog as w; w.LEAST_SECONDS = 5; from prof_bayes.cli.main import main"
IMPATIENT_PROGRAM = [sys.executable, "-c", f"{IMPATIENT}; raise SystemExit(main())"]
TOY_COMMAND = shlex.join([sys.executable, "-S", "holding.py", *toy_generator.COMMAND[3:]])
TOY = ["--generator", "command", "--command", TOY_COMMAND, "--ranges", "ranges.dat"]
# The toy generator. While the file `hold` exists, one run waits, once. No run can start where another has been.
HOLDING_GENERATOR = """\
import pathlib, runpy, time
name, home = pathlib.Path.cwd().name, pathlib.Path(__file__).parent
with (home / "started").open("a") as log:
    log.write(name + "\\n")
pathlib.Path("left-behind").touch(exist_ok=False)
if name == {held!r} and (home / "hold").exists():
    (home / "hold").unlink()
    time.sleep({patience})
runpy.run_path({toy!r}, run_name="__main__")
"""


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(1)


def on_slurm(**edits):
    """The flags for the shipped configuration, with its capitals edited as it tells users to."""
    set_up = f"export PATH={shlex.quote(str(Path(shutil.which('rivet-config')).parent))}:/usr/bin:/bin"
    capitals = {"INTERFACE": slurm.INTERFACE, "SET_UP": set_up, "CORES_PER_JOB": 1, "MOST_JOBS": slurm.CORES}
    text = (ROOT / "share" / "parsl" / "slurm.py").read_text()
    for capital, value in (capitals | edits).items():
        text, found = re.subn(rf"(?m)^{capital} = .*", f"{capital} = {value!r}", text)
        assert found == 1
    Path("config.py").write_text(text)
    return ["--parsl", "config.py"]


def begin(*words, program=PROGRAM):
    with open("messages", "w") as messages:
        return subprocess.Popen([*program, *map(str, words)], stdout=messages, stderr=messages)


def finish(process, status=0):
    """What the command said. It must leave no job behind."""
    ended = process.wait(PATIENCE)
    messages = Path("messages").read_text()
    print(messages, end="")
    assert ended == status and "Traceback" not in messages and len(messages.splitlines()) < 30
    wait_for(lambda: not slurm.jobs(), "the queue to empty")
    return messages


def histograms(directory):
    return {run.name: gzip.decompress((run / "out.yoda.gz").read_bytes()) for run in Path(directory).glob("0*")}


def begin_held_grid(directory, program=PROGRAM):
    """Returns when all runs are done but the one that waits."""
    Path("hold").touch()
    Path("started").write_text("")
    process = begin("run", *TOY, "-n", GRID_RUNS, *on_slurm(), "-o", directory, program=program)
    wait_for(lambda: process.poll() is not None or len(histograms(directory)) == GRID_RUNS - 1, "the other runs")
    assert not Path("hold").exists()
    return process


def cancelled_jobs_lose_no_run():
    process = begin_held_grid("mc")
    subprocess.run(["scancel", *slurm.jobs("--states=RUNNING")], check=True)
    finish(process)
    assert sorted(Path("started").read_text().split()) == sorted([*histograms("mc"), HELD_RUN])
    finish(begin("run", *TOY, "-n", GRID_RUNS, "-o", "local"))
    assert len(histograms("mc")) == GRID_RUNS and histograms("mc") == histograms("local")


def sigterm_leaves_no_job():
    process = begin_held_grid("stopped")
    process.terminate()
    finish(process, status=143)


def a_hung_run_is_stopped():
    messages = finish(begin_held_grid("hung", IMPATIENT_PROGRAM), status=1)
    assert f"1 of {GRID_RUNS} runs failed" in messages and f"Run {HELD_RUN}: taken as hung" in messages


def a_wrong_configuration_is_explained():
    grid = ["run", *TOY, "-n", 3, "-o", "wrong"]
    messages = finish(begin(*grid, *on_slurm(PARTITION="none")), status=1)
    assert messages.splitlines()[-1].count("invalid partition") == 1
    assert "/no/activate" in finish(begin(*grid, *on_slurm(SET_UP="source /no/activate; exit 1")), status=1)


def optimize_finds_the_truth():
    sizes = ["--events", 20_000, "--budget", 400_000]
    finish(begin("optimize", *TOY, "-d", "ref", *sizes, *on_slurm(), "-o", "optimized", "-q"))
    point = json.loads(Path("optimized/summary.json").read_text())["point"]
    for name, (low, high) in toy_generator.RANGES.items():
        assert abs(point[name] - toy_generator.TRUTH[name]) < 0.1 * (high - low), point
    assert not list(Path("optimized/runs/.store").glob("failed/*"))


def pythia_runs_in_a_job_of_two_cores():
    cards = ROOT / "share" / "cards"
    grid = ["run", "--generator", "pythia8", "--card", cards / "pythia-lep.cmnd", "-a", "ALEPH_1996_I428072"]
    grid += ["--ranges", cards / "pythia-lep.ranges", "-n", 2, "--events", 200]
    finish(begin(*grid, *on_slurm(CORES_PER_JOB=slurm.CORES), "-o", "pythia"))
    finish(begin(*grid, "-o", "pythia-here"))
    assert len(histograms("pythia")) == 2 and histograms("pythia") == histograms("pythia-here")


STEPS = [
    cancelled_jobs_lose_no_run,
    sigterm_leaves_no_job,
    a_hung_run_is_stopped,
    a_wrong_configuration_is_explained,
    optimize_finds_the_truth,
    pythia_runs_in_a_job_of_two_cores,
]


def main(*chosen):
    steps = [{step.__name__: step for step in STEPS}[name] for name in chosen] or STEPS
    slurm.enter_namespaces()
    home = Path(tempfile.mkdtemp(prefix="slurm-"))
    home.chmod(0o755)  # munged insists that all can reach its socket
    print(f"Working in {home}, which is kept if a step fails", flush=True)
    os.chdir(home)
    os.environ["PYTHONPATH"] = str(ROOT)
    slurm.start(home / "daemons")
    wait_for(slurm.is_ready, "the node")
    holding = HOLDING_GENERATOR.format(held=HELD_RUN, patience=PATIENCE, toy=toy_generator.__file__)
    Path("holding.py").write_text(holding)
    toy_generator.write_ranges("ranges.dat")
    toy_generator.write_reference("ref")
    for step in steps:
        step()
        print(f"PASSED on {slurm.say('sbatch', '--version')}: {step.__name__}", flush=True)
    shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
