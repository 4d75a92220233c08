"""Rebuild the demo's archive from the LEP grid: python tools/make_example.py LEP_DIRECTORY"""

import shutil
import sys
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from prof_bayes import build_surrogate, load_runs, save_surrogate
from prof_bayes.example import ARCHIVE

CREDIT = """\
ipol.dat and the files beside it are a surrogate of Pythia 8.312 with Rivet 4.1.4:
hadronic Z decays, 168 runs of 30,000 events.

data.json holds measurements by the ALEPH, DELPHI, JADE and OPAL collaborations and averages by the Particle
Data Group, from HEPData (CC0) as Rivet ships them: ALEPH_1996_I428072, ALEPH_2001_I558327,
DELPHI_1996_I424112, JADE_OPAL_2000_I513337 and PDG_HADRON_MULTIPLICITIES.
"""


def main(lep: Path) -> None:
    runs = load_runs(lep / "mc")
    surrogate = build_surrogate(runs, references=lep / "ref")
    # Fewer digits halve the archive, and are still far below the runs' noise.
    model = surrogate.model
    response = replace(model.response, numerator=model.response.numerator.astype(np.float32))
    small = replace(surrogate, model=replace(model, response=response, pattern=model.pattern.astype(np.float16)))
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        save_surrogate(small, runs, Path(scratch, "ipol.dat"), summary="Pythia 8 at LEP")
        shutil.copyfile(lep / "data.json", Path(scratch, "data.json"))
        Path(scratch, "README.txt").write_text(CREDIT)
        for file in sorted(Path(scratch).iterdir()):
            archive.write(file, file.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
