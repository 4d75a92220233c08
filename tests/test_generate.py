"""`run` with the toy generator: designs, templates, seeds, failures and resuming."""

import gzip
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import toy_generator

from prof_bayes.cli.main import main
from prof_bayes.errors import InputError
from prof_bayes.formats.params import read_params
from prof_bayes.generate import designs, store
from prof_bayes.generate.cards import fill
from prof_bayes.generate.command import Command
from prof_bayes.generate.executors import read_parsl_config
from prof_bayes.generate.store import Request, RunStore

SHARE = Path(__file__).parents[1] / "share"
PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "bin" / "prof2-bayes")]


@pytest.fixture(autouse=True)
def in_a_directory_with_blanks(tmp_path, monkeypatch):
    (tmp_path / "my tune").mkdir()
    monkeypatch.chdir(tmp_path / "my tune")
    toy_generator.write_ranges("ranges.dat")


def toy(*flags, command=toy_generator.COMMAND):
    return [
        "run",
        "--generator",
        "command",
        "--command",
        shlex.join(command),
        "--ranges",
        "ranges.dat",
        *flags,
    ]


def toy_after(code):
    """The toy generator behind some lines of Python, which see the run's `name` and this `home`."""
    Path("wrapped.py").write_text(
        "import os, pathlib, runpy, sys, time\n"
        f"name, home = pathlib.Path.cwd().name, pathlib.Path({os.getcwd()!r})\n"
        f"{code}\nrunpy.run_path({toy_generator.__file__!r}, run_name='__main__')\n"
    )
    return [sys.executable, "-S", "wrapped.py", *toy_generator.COMMAND[3:]]


def records(directory="mc"):
    return {path.parent.name: json.loads(path.read_text()) for path in sorted(Path(directory).glob("*/run.json"))}


def points(directory="mc"):
    return np.array([list(read_params(Path(directory, name, "params.dat")).values()) for name in records(directory)])


def test_a_run_holds_what_its_recorded_point_seed_and_size_give():
    assert main(toy("-n", "4", "--events", "500")) == 0
    assert sorted(os.listdir("mc")) == [".store", "0000", "0001", "0002", "0003"]
    for name, record in records().items():
        again = toy_generator.simulate(read_params(f"mc/{name}/params.dat"), record["seed"], 500)
        assert gzip.decompress(Path("mc", name, "out.yoda.gz").read_bytes()).decode() == toy_generator.yoda_text(*again)
        assert record["events"] == 500 and record["seconds"] > 0 and "prof2-bayes" in record["versions"]


@pytest.mark.parametrize("sampler", ["sobol", "latin"])
def test_grids_fill_each_stratum_and_obey_constraints(sampler):
    ranges = {"a": (2.0, 4.0), "fixed": (7.0, 7.0), "b": (0.0, 4.0)}
    free = designs.grid(ranges, 16, 1, sampler=sampler)
    assert sorted(int((run.point["a"] - 2) * 8) for run in free) == list(range(16))
    bound = designs.grid(ranges, 30, 1, sampler=sampler, constraints=["a > 2*b"])
    assert len(bound) == 30 and all(run.point["a"] > 2 * run.point["b"] for run in bound)
    assert {run.point["fixed"] for run in bound} == {7.0}
    with pytest.raises(InputError, match="too little"):
        designs.grid(ranges, 4, 1, sampler=sampler, constraints=["a < 1"])


def test_a_scan_moves_one_parameter_through_the_point():
    Path("tune.dat").write_text("c 0.3\na 0.6\nb 1.4\n")
    assert main(toy("--scan", "b", "--point", "tune.dat", "--constraint", "b <= 2.5")) == 0
    np.testing.assert_allclose(points(), [[0.6, b, 0.3] for b in np.linspace(0.5, 2.5, 11)])
    assert {record["scan"] for record in records().values()} == {"b"}


def test_a_sobol_grid_grows_but_other_settings_are_refused(capsys):
    assert main(toy("-n", "3")) == 0
    before = records()
    assert main(toy("-n", "5")) == 0
    assert len(records()) == 5 and all(records()[name] == before[name] for name in before)
    for flags in (["--events", "7"], ["--seed", "1"], ["--sampler", "latin"], ["--constraint", "a < b"]):
        assert main(toy("-n", "6", *flags)) == 1
        assert "other settings" in capsys.readouterr().err
    assert len(records()) == 5


def test_a_changed_point_file_and_a_foreign_directory_are_refused(capsys):
    Path("tune.dat").write_text("a 0.6\nb 1.4\nc 0.3\n")
    assert main(toy("--point", "tune.dat", "--replicas", "2")) == 0
    assert list(records()) == ["tune-r0", "tune-r1"]
    Path("tune.dat").write_text("a 0.7\nb 1.4\nc 0.3\n")
    assert main(toy("--point", "tune.dat")) == 1
    assert "another point" in capsys.readouterr().err
    Path("theirs/0000").mkdir(parents=True)
    assert main(toy("-n", "1", "-o", "theirs")) == 1
    assert os.listdir("theirs") == ["0000"]


def test_seeds_differ_between_replicas_calls_and_purposes():
    generator = Command(toy_generator.COMMAND, [], list(toy_generator.TRUTH))
    for purpose, replicas in [("compare", 2), ("compare", 3), ("optimize", 3)]:
        with RunStore(purpose, generator, purpose) as runs:
            runs.generate([Request.replica(toy_generator.TRUTH, 100, index) for index in range(replicas)])
    assert len({record["seed"] for purpose in ("compare", "optimize") for record in records(purpose).values()}) == 6


def test_seeds_differ_even_when_there_are_few_to_choose_from(monkeypatch):
    monkeypatch.setattr(store, "LARGEST_SEED", 41)
    assert main(toy("-n", "20", "--prepare-only")) == main(toy("-n", "40", "--prepare-only")) == 0
    assert sorted(record["seed"] for record in records().values()) == list(range(1, 41))


def test_one_command_at_a_time_holds_a_directory():
    generator = Command(toy_generator.COMMAND, [], ["a"])
    with RunStore("mc", generator, "grid"), pytest.raises(InputError, match="in use"):
        RunStore("mc", generator, "grid").__enter__()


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
    command = [*toy_after("(home / 'seen').write_text(sys.argv.pop())"), "$HOME; touch x {a}"]
    assert main(toy("-n", "1", command=command)) == 0
    assert Path("seen").read_text() == f"$HOME; touch x {points()[0, 0]}"


def test_crashed_hung_and_truncated_runs_cost_only_themselves(capsys):
    command = toy_after(
        "if (home / 'broken').exists():\n"
        "    if name == '0001': os.kill(os.getpid(), 9)\n"
        "    if name == '0002':\n"
        "        if not os.fork(): (home / 'child').write_text(str(os.getpid()))\n"
        "        time.sleep(600)\n"
        "    if name == '0003': pathlib.Path(sys.argv[4]).write_text('BEGIN YODA_X /A'); sys.exit()"
    )
    Path("broken").touch()
    assert main(toy("-n", "6", "--timeout", "3", command=command)) == 1
    assert "3 of 6 runs failed" in capsys.readouterr().err
    assert sorted(os.listdir("mc")) == [".store", "0000", "0004", "0005"]
    child = int(Path("child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE
    Path("broken").unlink()
    assert main(toy("-n", "6", command=command)) == 0
    assert len(records()) == 6 and not os.listdir("mc/.store/failed")


def test_after_sigkill_the_same_command_finishes_and_repeats_nothing():
    command = toy_after(
        "with (home / 'started').open('a') as log: log.write(name + '\\n')\n"
        "if name >= '0004' and not (home / 'go').exists(): time.sleep(600)"
    )
    flags = toy("-n", "8", "-j", "2", command=command)
    process = subprocess.Popen([*PROGRAM, *flags], start_new_session=True)
    while len(records()) < 4 and process.poll() is None:
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    before = records()
    assert sorted(os.listdir("mc")) == [".store", "0000", "0001", "0002", "0003"]
    # As if one of them had finished just as the command died.
    os.renames("mc/0003", "mc/.store/work/x/0003")
    Path("go").touch()
    assert main(flags) == 0
    started = Path("started").read_text().split()
    assert len(records()) == 8 and all(records()[name] == before[name] and started.count(name) == 1 for name in before)


def test_parsl_on_loopback_gives_the_same_runs(tmp_path, monkeypatch):
    pytest.importorskip("parsl")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    parsl = ["--parsl", str(SHARE / "parsl" / "loopback.py")]
    command = toy_after("if name == '0002': sys.exit('no luck')")
    done = subprocess.run(
        [*PROGRAM, *toy("-n", "4", *parsl, command=command)], capture_output=True, text=True, timeout=60
    )
    assert "1 of 4 runs failed" in done.stderr and "no luck" in done.stderr
    assert list((tmp_path / "cache").rglob("interchange.log"))
    assert main(toy("-n", "4", "-o", "local")) == 0
    assert list(records()) == ["0000", "0001", "0003"]
    for name in records():
        assert Path("mc", name, "out.yoda.gz").read_bytes() == Path("local", name, "out.yoda.gz").read_bytes()


@pytest.mark.parametrize("name", ["slurm.py", "htcondor.py"])
def test_cluster_examples_load_and_must_name_an_address(name, monkeypatch):
    addresses = pytest.importorskip("parsl.addresses")
    monkeypatch.setattr(addresses, "address_by_interface", lambda interface: "127.0.0.1")
    assert read_parsl_config(SHARE / "parsl" / name).executors[0].address == "127.0.0.1"
    Path(name).write_text((SHARE / "parsl" / name).read_text() + "config.executors[0].address = None\n")
    with pytest.raises(InputError, match="every address"):
        read_parsl_config(name)
