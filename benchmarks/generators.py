"""Events per CPU second through `prof2-bayes run`, counting the whole command and all that it starts.

python benchmarks/generators.py
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CARDS = ROOT / "share" / "cards"
ALEPH = ["ALEPH_1996_I428072"]
LEP = [
    *ALEPH,
    "ALEPH_2001_I558327",
    "DELPHI_1996_I424112",
    "JADE_OPAL_2000_I513337",
    "PDG_HADRON_MULTIPLICITIES",
]


def example(generator: str, card: str) -> list:
    return ["--generator", generator, "--card", CARDS / card, "--ranges", (CARDS / card).with_suffix(".ranges")]


PYTHIA = example("pythia8", "pythia-lep.cmnd")
HERWIG = example("herwig", "herwig-lep.in")
STRINGS = example("herwig+pythia8", "herwig-string-lep.in")
SHERPA = example("sherpa", "sherpa-lep.dat")
RUNS = 2


def cpu_seconds(flags: list, analyses: list[str], events: int) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = so_far()
    with tempfile.TemporaryDirectory() as scratch:
        words = [*flags, "-a", *analyses, "-n", RUNS, "--events", events, "-j", 1, "-q", "-o", scratch]
        subprocess.run([sys.executable, ROOT / "bin" / "prof2-bayes", "run", *map(str, words)], check=True)
    return so_far() - start


def main() -> None:
    # On first use, these compile the driver and integrate.
    cpu_seconds(PYTHIA, ALEPH, 1)
    cpu_seconds(SHERPA, ALEPH, 1)
    print("| generator | analyses | events | events per CPU second |\n|---|---|---|---|")
    for name, flags, analyses, events in [
        ("Pythia", PYTHIA, ALEPH, 25_000),
        ("Pythia", PYTHIA, LEP, 10_000),
        ("Herwig", HERWIG, LEP, 10_000),
        ("Herwig with Pythia's strings", STRINGS, LEP, 10_000),
        ("Sherpa, once integrated", SHERPA, LEP, 10_000),
    ]:
        rate = RUNS * events / cpu_seconds(flags, analyses, events)
        print(f"| {name} | {len(analyses)} | {RUNS} × {events:,} | {rate:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
