"""Warnings are records that still behave as sentences."""

import json
import pickle
from dataclasses import replace

from support import linear_problem, summary

import prof_bayes as pb
from prof_bayes.model.notice import Notice, notices_from_json


def test_a_notice_is_a_sentence_and_survives_processes_and_files(tmp_path):
    notice = Notice("posterior.at_bound", "mode", "a", value=0.25)
    assert json.loads(json.dumps(notice)) == "the posterior's mode has a at a bound (0.25)"
    pb.save_result(replace(pb.tune(linear_problem()[0], "none"), warnings=(notice,)), tmp_path)
    assert summary(tmp_path)["warnings"] == [notice]
    for copy in (pickle.loads(pickle.dumps(notice)), *pb.load_result(tmp_path).warnings):
        assert (copy, copy.kind) == (notice, "posterior.at_bound")
        assert (copy.subjects, copy.numbers) == (("mode", "a"), {"value": 0.25})


def test_sentences_stored_alone_open():
    (notice,) = notices_from_json({"warnings": ["take care"]})
    assert (notice, notice.kind) == ("take care", "text")
