"""Where runs happen: stopping them, hung runs, and Parsl. Real batch systems are in tests/clusters."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import ROOT, command
from toy_runs import in_a_directory_with_blanks, is_gone, records, toy, toy_after, wait_for  # noqa: F401

from prof_bayes.cli.main import main
from prof_bayes.errors import InputError
from prof_bayes.generate import watchdog
from prof_bayes.generate.executors import read_parsl_config
from prof_bayes.generate.watchdog import Patience

SHARE = ROOT / "share"
NOTES_ITS_PID = "(home / 'pid.new').write_text(str(os.getpid())); (home / 'pid.new').rename(home / 'pid')"


@pytest.fixture
def loopback(tmp_path, monkeypatch):
    """The flags for Parsl on this machine, with one retry."""
    pytest.importorskip("parsl")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("config.py").write_text((SHARE / "parsl/loopback.py").read_text() + "config.retries = 1\n")
    return ["--parsl", "config.py"]


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr(watchdog, "LEAST_SECONDS", 1.5)
    monkeypatch.setattr(watchdog, "SLOWER_THAN_SIBLINGS", 3)


@pytest.mark.parametrize("parsl", [False, True], ids=["here", "parsl"])
def test_sigterm_stops_the_generator_and_its_children(parsl, request):
    words = toy_after(f"if not os.fork(): {NOTES_ITS_PID}\ntime.sleep(600)")
    flags = toy("-n", "1", *(request.getfixturevalue("loopback") if parsl else []), command=words)
    with subprocess.Popen(command(*flags), stderr=subprocess.PIPE, text=True) as process:
        wait_for(Path("pid").exists)
        process.terminate()
        assert process.communicate(timeout=60)[1] == "" and process.returncode == 128 + signal.SIGTERM
    wait_for(lambda: is_gone("pid"), 20)


def test_patience_follows_the_slowest_sibling_and_waits_for_enough_of_them():
    patience = Patience().after(100, 1000)
    assert patience.limit(1000, running=1) == np.inf
    patience = patience.after(10, 1000).after(30, 100)
    assert patience.limit(1000, running=4) == np.inf
    assert patience.limit(10, running=3) == 20 * 100
    assert patience.limit(10_000, running=3) == 20 * 30 * 100
    assert Patience().after(0.1, 10).after(0.1, 10).limit(10, running=1) == 300


def test_hung_runs_are_stopped_without_a_timeout_and_slow_ones_that_write_are_not(little_patience, capsys):
    words = toy_after(
        "while name == '0003': time.sleep(1)\n"
        "while name == '0004': pass\n"
        "while name == '0005' and len(list(home.glob('mc/.store/failed/*'))) < 2:\n"
        "    print('alive', flush=True); time.sleep(0.05)"
    )
    assert main(toy("-n", "6", "-j", "3", command=words)) == 1
    assert re.search("2 of 6 runs failed.* Run 0003: taken as hung", capsys.readouterr().err)
    assert list(records()) == ["0000", "0001", "0002", "0005"]
    assert records()["0005"]["seconds"] > watchdog.LEAST_SECONDS


def test_a_run_is_charged_for_sleeping_but_not_for_waiting_for_the_cpu(monkeypatch):
    """The pauses are claimed to be 1000 s long, so the busy program has had next to none of them."""
    charged = {}
    for state, code in [(psutil.STATUS_RUNNING, "while True: pass"), (psutil.STATUS_SLEEPING, "input()")]:
        with psutil.Popen([sys.executable, "-Sc", code], stdin=subprocess.PIPE) as process:
            monkeypatch.setattr(watchdog, "processes_in", lambda _, process=process: [process])
            try:
                wait_for(lambda process=process, state=state: process.status() == state)
                silence = watchdog._Silence(Path.cwd())
                for _ in range(3):  # the first look only notes the files' times
                    silence.add(1000)
            finally:
                process.kill()
        charged[state] = silence.seconds
    assert charged[psutil.STATUS_RUNNING] < 10 and charged[psutil.STATUS_SLEEPING] == 2000


def test_a_timeout_replaces_that_judgement(monkeypatch):
    monkeypatch.setattr(watchdog, "LEAST_SECONDS", 0)
    monkeypatch.setattr(watchdog, "SLOWER_THAN_SIBLINGS", 0)
    words = toy_after("if name == '0002': time.sleep(1.5)")
    assert main(toy("-n", "3", command=words)) == 1
    assert main(toy("-n", "3", "--timeout", "100", command=words)) == 0


def test_parsl_gives_the_same_runs_retries_in_a_clean_directory_and_stops_a_hung_run(
    loopback, little_patience, caplog, tmp_path
):
    words = toy_after(
        "with (home / 'started').open('a') as log: log.write(name + '\\n')\n"
        "os.mkfifo('pipe')\n"
        "if name == '0001' and (home / 'started').read_text().count(name) == 1: sys.exit('once')\n"
        "if name == '0002': sys.exit('no luck')\n"
        "while name == '0004': time.sleep(1)"
    )
    assert main(toy("-n", "5", *loopback, command=words)) == 1
    assert "no luck" in Path("mc/.store/failed/0002/generator.log").read_text()
    assert sorted(os.listdir("mc/.store/failed")) == ["0002", "0004"] and not os.listdir("mc/.store/work")
    assert sorted(Path("started").read_text().split()) == ["0000", "0001", "0001", "0002", "0002", "0003", "0004"]
    assert not [record for record in caplog.records if record.name.startswith("parsl")]
    assert "DEBUG" in next((tmp_path / "cache").rglob("parsl.log")).read_text()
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
