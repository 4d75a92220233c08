"""Whole commands beside Professor's and MultiNest's, on an idle machine: `make benchmark`."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
from made_up import made_up, write_apprentice
from timing import LEP, OURS, Timing, row, timed

PROFESSOR, APPRENTICE = (Path(os.environ[name]) for name in ("PROFESSOR_BIN", "APPRENTICE_BIN"))
LOST_BY = 15


def ours(work: Path, *words: object) -> tuple[Timing, dict]:
    timing = timed(*OURS, *words, "-o", work / "out", repeats=5)
    return timing, json.loads((work / "out" / "summary.json").read_text())


def multinest(work: Path, ipol: Path, references: Path, limit: float | None = None) -> Timing:
    write_apprentice(work / "apprentice", ipol, references)
    return timed(
        APPRENTICE / "python", Path(__file__).resolve().with_name("multinest.py"), work / "apprentice", limit=limit
    )


def show(job: str, own: Timing, peer: str, theirs: Timing, note: str = "") -> None:
    row(job, own, peer, theirs, f"{'over ' * theirs.stopped}{theirs.seconds / own.seconds:.1f}", note)


def on_lep(work: Path) -> None:
    ipol, references = LEP / "professor" / "ipol.dat", LEP / "ref"
    files = [ipol, "-d", references, "--filter"]
    own, summary = ours(work, *files)
    theirs = timed(PROFESSOR / "prof2-tune", *files)
    show("LEP `tune`", own, "`prof2-tune`", theirs, f"{summary['posterior']['ess']:.0f} effective samples")
    theirs = multinest(work, ipol, references)
    found = json.loads(theirs.output.splitlines()[-1])
    show("LEP `tune`", own, "MultiNest", theirs)
    for flags in (["--errors", "stated"], ["--errors", "stated", "--sampler", "mcmc"]):
        own, summary = ours(work, *files, *flags)
        assert summary["inputs"]["bins"] == found["bins"]
        apart = np.abs(np.subtract(list(summary["posterior"]["mean"].values()), found["mean"]) / found["std"]).max()
        note = (
            f"{summary['posterior']['ess']:.0f} effective samples against {found['ess']:.0f}; means within {apart:.2f}σ"
        )
        show(f"LEP `tune {' '.join(flags)}`", own, "MultiNest", theirs, note)
    for jobs in (1, 2):
        own = timed(*OURS, "ipol", LEP / "mc", "-j", jobs, repeats=5)
        show(f"LEP `ipol -j {jobs}`", own, "`prof2-ipol`", timed(PROFESSOR / "prof2-ipol", LEP / "mc", "-j", jobs))


def on_lhc_size(work: Path) -> None:
    made_up(work, parameters=10, bin_count=7000, run_count=500)
    files = [work / "ipol.dat", "-d", work / "ref"]
    own, _ = ours(work, *files)
    show("LHC-size `tune`", own, "`prof2-tune`", timed(PROFESSOR / "prof2-tune", *files, limit=LOST_BY * own.seconds))
    own, _ = ours(work, *files, "--errors", "stated")
    theirs = multinest(work, work / "ipol.dat", work / "ref", LOST_BY * own.seconds)
    show("LHC-size `tune --errors stated`", own, "MultiNest", theirs)


if __name__ == "__main__":
    row("job", "ours", "peer", "theirs", "times faster", "")
    row(*["---"] * 6)
    for part in (on_lep, on_lhc_size):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
