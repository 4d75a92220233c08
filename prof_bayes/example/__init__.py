"""The demo's data: a surrogate of Pythia 8 for five LEP analyses, and their measurements."""

import zipfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("lep.zip")


def unpack(directory: Path) -> tuple[Path, Path]:
    """The paths of the ipol file and of the data."""
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(directory)
    return directory / "ipol.dat", directory / "data.json"
