"""The run directory: seeds, failures and resuming."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import toy_generator
from support import ROOT, command
from toy_runs import in_a_directory_with_blanks, is_gone, records, toy, toy_after, wait_for  # noqa: F401

from prof_bayes.cli.main import main
from prof_bayes.formats.params import read_params
from prof_bayes.generate import ledger
from prof_bayes.generate.command import Command
from prof_bayes.generate.store import Request, RunStore


def test_a_run_holds_what_its_recorded_point_seed_and_size_give():
    assert main(toy("-n", "4", "--events", "500")) == 0
    assert sorted(os.listdir("mc")) == [".store", "0000", "0001", "0002", "0003"]
    for name, record in records().items():
        again = toy_generator.simulate(read_params(f"mc/{name}/params.dat"), record["seed"], 500)
        assert gzip.decompress(Path("mc", name, "out.yoda.gz").read_bytes()).decode() == toy_generator.yoda_text(*again)
        assert record["events"] == 500 and record["seconds"] > 0 and "prof2-bayes" in record["versions"]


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
    monkeypatch.setattr(ledger, "LARGEST_SEED", 41)
    assert main(toy("-n", "20", "--prepare-only")) == main(toy("-n", "40", "--prepare-only")) == 0
    assert sorted(record["seed"] for record in records().values()) == list(range(1, 41))


def test_crashed_hung_and_truncated_runs_cost_only_themselves(capsys):
    words = toy_after(
        "if (home / 'broken').exists():\n"
        "    if name == '0001': os.kill(os.getpid(), 9)\n"
        "    if name == '0002':\n"
        "        if not os.fork(): (home / 'child').write_text(str(os.getpid()))\n"
        "        time.sleep(600)\n"
        "    if name == '0003': pathlib.Path(sys.argv[4]).write_text('BEGIN YODA_X /A'); sys.exit()"
    )
    Path("broken").touch()
    assert main(toy("-n", "6", "--timeout", "3", command=words)) == 1
    assert "3 of 6 runs failed" in capsys.readouterr().err
    assert sorted(os.listdir("mc")) == [".store", "0000", "0004", "0005"]
    wait_for(lambda: is_gone("child"))
    Path("broken").unlink()
    assert main(toy("-n", "6", command=words)) == 0
    assert len(records()) == 6 and not os.listdir("mc/.store/failed")


def test_after_sigkill_the_same_command_finishes_and_repeats_nothing():
    words = toy_after(
        "with (home / 'started').open('a') as log: log.write(name + '\\n')\n"
        "if name >= '0004' and not (home / 'go').exists(): time.sleep(600)"
    )
    flags = toy("-n", "8", "-j", "2", command=words)
    process = subprocess.Popen(command(*flags), start_new_session=True)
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


def test_a_second_command_is_refused_and_disturbs_nothing(capsys):
    with RunStore("mc", Command(toy_generator.COMMAND, [], ["a"]), "grid"):
        Path("mc/.store/work/x/0000").mkdir(parents=True)
        settings = Path("mc/.store/settings.json").read_text()
        assert main(toy("-n", "1")) == 1
        assert "in use by another command" in capsys.readouterr().err
        assert Path("mc/.store/work/x/0000").is_dir() and Path("mc/.store/settings.json").read_text() == settings


def test_a_run_that_lost_its_histograms_is_made_again_and_the_rest_of_it_kept():
    assert main(toy("-n", "5")) == 0
    before = records()
    files = {name: Path("mc", name, "out.yoda.gz") for name in before}
    content = {name: file.read_bytes() for name, file in files.items()}
    files["0000"].unlink()
    Path("mc/0000/notes").write_text("mine")
    files["0001"].write_bytes(content["0001"][:-20])
    files["0002"].write_bytes(b"")
    Path("mc/0003/out.yoda").write_bytes(gzip.decompress(content["0003"]))
    files["0003"].unlink()
    assert main(toy("-n", "5")) == 0
    assert all(files[name].read_bytes() == content[name] for name in ("0000", "0001", "0002"))
    assert [name for name in before if records()[name] == before[name]] == ["0003", "0004"]
    assert [file.read_text() for file in Path("mc/.store/replaced").glob("0000-*/notes")] == ["mine"]


def test_what_is_in_the_way_is_named_before_any_run_and_left_alone(capsys):
    assert main(toy("-n", "1")) == 0
    Path("mc/0002").mkdir()
    Path("mc/0002/theirs.yoda").touch()
    assert main(toy("-n", "3")) == 1
    assert "mc/0002: is in the way" in capsys.readouterr().err
    assert list(records()) == ["0000"] and os.listdir("mc/0002") == ["theirs.yoda"]
    assert main(toy("-n", "1", "-o", "ranges.dat")) == 1
    assert "is a file" in capsys.readouterr().err


def test_a_directory_of_the_first_format_resumes_with_the_points_and_seeds_that_it_planned(monkeypatch):
    """It was asked for four runs. 0002 failed, and 0003 had finished but not been moved into place."""
    stored = ROOT / "tests/stored/format-1/runs"
    shutil.copytree(stored, "mc")
    plan = json.loads(Path("mc/.store/plan.json").read_text())
    monkeypatch.setenv("PYTHONPATH", str(Path(toy_generator.__file__).parent))
    flags = toy("-n", "5", "--events", "500", command=["python3", "-Sm", "toy_generator", *toy_generator.COMMAND[3:]])
    Path("mc/0001/out.yoda.gz").unlink()
    assert main(flags) == 0
    assert list(records()) == ["0000", "0001", "0002", "0003", "0004"]
    for kept in (stored / "0000", *stored.glob(".store/work/*/0003")):
        assert all(Path("mc", kept.name, file.name).read_bytes() == file.read_bytes() for file in kept.iterdir())
    again, first = (gzip.decompress((runs / "0001/out.yoda.gz").read_bytes()) for runs in (Path("mc"), stored))
    assert again == first
    assert main([*flags, "-o", "fresh"]) == 0
    for directory in ("mc", "fresh"):
        for name, entry in plan.items():
            assert records(directory)[name]["seed"] == entry["seed"]
            assert read_params(f"{directory}/{name}/params.dat") == entry["point"]
