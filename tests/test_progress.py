"""Progress where there is no terminal."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import tqdm.std

from prof_bayes import progress as module
from prof_bayes.progress import progress


@pytest.fixture
def work(monkeypatch, caplog):
    """Goes through items that take 10 s each on a made-up clock, and gives the lines logged."""
    clock = [0.0]
    monkeypatch.setattr(tqdm.std, "time", lambda: clock[0])

    def work(count, level=logging.INFO, by_hand=False):
        caplog.clear()
        caplog.set_level(level, "prof_bayes")
        with progress(None if by_hand else range(count), "runs") as bar:
            for _ in range(count) if by_hand else bar:
                clock[0] += 10
                if by_hand:
                    bar.update()
        return caplog.messages

    return work


def test_a_batch_job_logs_its_count_and_the_time_left(work, capsys):
    assert work(7) == ["runs: 3 of 7 after 00:30, about 00:40 left", "runs: 6 of 7 after 01:00, about 00:10 left"]
    assert work(4, by_hand=True) == ["runs: 3 steps after 00:30"]
    assert capsys.readouterr().err == ""


def test_short_or_quiet_work_logs_nothing_and_a_day_logs_little(work):
    assert work(2) == work(100, logging.WARNING) == []
    assert 140 < len(work(8640)) < 170


def test_waiting_for_the_first_result_is_logged_too(monkeypatch, caplog):
    monkeypatch.setattr(module, "FIRST_LINE_AFTER", 0.02)
    monkeypatch.setattr(module, "_SECONDS_BETWEEN_LOOKS", 0.01)
    caplog.set_level(logging.INFO, "prof_bayes")
    with ThreadPoolExecutor(1) as pool:
        futures = [pool.submit(time.sleep, 0.5)]
        assert list(module.as_finished(futures, "runs")) == futures
    assert caplog.messages[0].startswith("runs: 0 of 1 after 00:0")
