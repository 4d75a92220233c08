"""A generator from outside the package: the toy's formula."""

import gzip
from dataclasses import dataclass

import toy_generator as toy

from prof_bayes.model.generator import Outcome


@dataclass
class Formula:
    """The first bin is empty where a is above `gap_from`."""

    gap_from: float = 9.0
    seeds_per_run = 1

    def settings(self):
        return {"generator": "formula"}

    def check(self, ranges):
        assert set(ranges) == set(toy.TRUTH)

    def prepare(self, job):
        """It has no cards."""

    def generate(self, job):
        values, errors = toy.simulate(job.point, job.seed, job.events)
        if job.point["a"] > self.gap_from:
            values[0][0] = float("nan")
        (job.directory / "out.yoda.gz").write_bytes(gzip.compress(toy.yoda_text(values, errors).encode()))
        return Outcome()
