"""Whole commands beside Professor's and MultiNest's, on an idle machine: `make benchmark`.

python peers.py [PART...] runs only those parts: multinest, twenty, fifty, lep, lhc.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from evidence import reference_log_z
from made_up import made_up, write_apprentice
from timing import LEP, OURS, Timing, row, timed

PROFESSOR, APPRENTICE = (Path(os.environ[name]) for name in ("PROFESSOR_BIN", "APPRENTICE_BIN"))
LOST_BY = 15


def ours(work: Path, *words: object, repeats: int = 5) -> tuple[Timing, dict]:
    timing = timed(*OURS, *words, "-o", work / "out", repeats=repeats)
    return timing, json.loads((work / "out" / "summary.json").read_text())


def multinest(work: Path, ipol: Path, references: Path, limit: float | None = None) -> Timing:
    write_apprentice(work / "apprentice", ipol, references)
    return timed(
        APPRENTICE / "python", Path(__file__).resolve().with_name("multinest.py"), work / "apprentice", limit=limit
    )


def show(job: str, own: Timing, peer: str, theirs: Timing, note: str = "") -> None:
    row(job, own, peer, theirs, f"{'over ' * theirs.stopped}{theirs.seconds / own.seconds:.1f}", note)


def evidence_note(work: Path, summary: dict, draws: int) -> str:
    """On the result that `ours` wrote last."""
    posterior = summary["posterior"]
    known, known_error = reference_log_z(work / "out", draws)
    return (
        f"{posterior['ess']:.0f} effective samples; ln Z {posterior['log_z']:.3f} ± {posterior['log_z_error']:.3f}, "
        f"reference {known:.3f} ± {known_error:.3f}"
    )


def beside_multinest(work: Path) -> None:
    ipol, references = LEP / "professor" / "ipol.dat", LEP / "ref"
    files = [ipol, "-d", references, "--filter"]
    own, summary = ours(work, *files)
    theirs = multinest(work, ipol, references)
    found = json.loads(theirs.output.splitlines()[-1])
    show("LEP `tune`", own, "MultiNest", theirs, evidence_note(work, summary, 1_000_000))
    for flags in (["--errors", "stated"], ["--errors", "stated", "--sampler", "mcmc"]):
        own, summary = ours(work, *files, *flags)
        assert summary["inputs"]["bins"] == found["bins"]
        apart = np.abs(np.subtract(list(summary["posterior"]["mean"].values()), found["mean"]) / found["std"]).max()
        note = (
            f"{summary['posterior']['ess']:.0f} effective samples against {found['ess']:.0f}; means within {apart:.2f}σ"
        )
        show(f"LEP `tune {' '.join(flags)}`", own, "MultiNest", theirs, note)


def on_twenty_parameters(work: Path) -> None:
    """The least-squares quadratic of the real runs, without the record that Professor would not have written."""
    runs = LEP.with_name("lep20") / "runs.h5"
    own = timed(*OURS, "ipol", runs)
    theirs = timed(PROFESSOR / "prof2-ipol", runs, "--order", 2, limit=5 * own.seconds)
    show("20 parameters `ipol`", own, "`prof2-ipol --order 2`", theirs)
    timed(*OURS, "ipol", runs, work / "ipol.dat", "--order", 2, "--fit", "least-squares")
    for record in work.glob("ipol.dat.*"):
        record.unlink()
    # prof2-tune makes Python variables of the names, so they must have no colon.
    ipol = work / "ipol.dat"
    ipol.write_text(re.sub(r"(?m)(?<=^ParamNames:).*", lambda names: names[0].replace(":", "_"), ipol.read_text()))
    files = [ipol, "-d", LEP / "ref", "--filter"]
    own, summary = ours(work, *files)
    note = evidence_note(work, summary, 5_000_000)
    show("20 parameters `tune`", own, "`prof2-tune`", timed(PROFESSOR / "prof2-tune", *files), note)


def on_fifty_parameters(work: Path) -> None:
    made_up(work, parameters=50, bin_count=2000, run_count=2000, order=2)
    files = [work / "ipol.dat", "-d", work / "ref"]
    own, summary = ours(work, *files, repeats=1)
    note = evidence_note(work, summary, 200_000)
    show(
        "50 parameters `tune`", own, "our `--sampler mcmc`", ours(work, *files, "--sampler", "mcmc", repeats=1)[0], note
    )


def on_lep(work: Path) -> None:
    files = [LEP / "professor" / "ipol.dat", "-d", LEP / "ref", "--filter"]
    own, summary = ours(work, *files)
    theirs = timed(PROFESSOR / "prof2-tune", *files)
    show("LEP `tune`", own, "`prof2-tune`", theirs, f"{summary['posterior']['ess']:.0f} effective samples")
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


PARTS = {
    "multinest": beside_multinest,
    "twenty": on_twenty_parameters,
    "fifty": on_fifty_parameters,
    "lep": on_lep,
    "lhc": on_lhc_size,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    row("job", "ours", "peer", "theirs", "times faster", "")
    row(*["---"] * 6)
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
