"""Real files against readings that share no code with ours.

Every 40th of Rivet's reference files is read; PROF_BAYES_ALL_REFERENCES=1 reads them all, in a few minutes.
"""

import os
import re

import numpy as np
import pytest
from support import LEP, WILD, needs_data, needs_rivet, needs_yoda, oracle

from prof_bayes.formats.histograms import read_histograms
from prof_bayes.formats.references import read_references, reference_files
from prof_bayes.model.bins import Bins
from prof_bayes.model.histogram import SourceKind
from prof_bayes.stats.whitening import Whitening
from prof_bayes.studies.pairing import select_observations

EMPTY = ("ATLAS_2011_I890749", "ATLAS_2011_I914491", "ATLAS_2011_I930005")
TOTALS = (SourceKind.TOTAL, SourceKind.SYSTEMATIC_TOTAL)


def rivets_files():
    files = sorted(reference_files(None, ["/ALEPH_1996_I428072/d01-x01-y01"])[0].parent.glob("*.yoda.gz"))
    files = [file for file in files if not file.name.startswith(EMPTY)]
    if os.environ.get("PROF_BAYES_ALL_REFERENCES"):
        return files
    odd = ("ALEPH_2001_I558327", "ARGUS_1992_I319105", "BELLE_2019_I1693396", "CMS_2017_I1499471", "CMS_2019_I1744604")
    return [file for file in files[::40] if file.stat().st_size < 50_000] + [f for f in files if f.name.startswith(odd)]


def assert_equals_scatter(ours, item, name):
    dimension = item["dimension"]
    points = np.reshape(item["points"], (-1, 3 * dimension))
    centre, down, up = points[:, :dimension], np.abs(points[:, dimension::2]), np.abs(points[:, dimension + 1 :: 2])
    down[np.isnan(up)] = np.nan
    close = {"rtol": 1e-9, "atol": 0, "err_msg": name}
    np.testing.assert_allclose(ours.value, centre[:, -1], **close)
    # YODA adds a source called Total to the sources that it restates.
    if len(ours.sources) == 1 or not any(source.label and source.kind in TOTALS for source in ours.sources):
        np.testing.assert_allclose([ours.error_down, ours.error_up], [down[:, -1], up[:, -1]], **close)
    else:
        assert not (ours.error > (down + up)[:, -1] / 2 * (1 + 1e-9)).any(), name
    if dimension > 1:
        edges = np.column_stack([ours.xmin, ours.xmax])[:, None] if dimension == 2 else ours.cells[:, : dimension - 1]
        theirs = np.stack([centre - down, centre + up], axis=-1)[:, :-1]
        if dimension > 2:  # With several axes, YODA puts a string at its row in the file, not its place on the axis.
            numeric = [letter != "s" for letter in item["axes"]]
            edges, theirs = edges[:, numeric], theirs[:, numeric]
        np.testing.assert_allclose(edges, theirs, **close | {"atol": 1e-12 * np.abs(theirs).max(initial=0)})


@needs_rivet
def test_rivets_references_equal_yodas_scatters_and_have_a_published_covariance():
    count = 0
    for file in rivets_files():
        ours = read_histograms(file, lambda name: True, breakdown=True)
        theirs = oracle("yoda_scatters", file)
        assert set(ours) == {name.removeprefix("/REF") for name in theirs}
        for name, item in theirs.items():
            assert_equals_scatter(ours[name.removeprefix("/REF")], item, name)
        count += len(theirs)
        for path, histogram in ours.items():
            usable = np.flatnonzero(np.isfinite(histogram.value) & (histogram.error > 0))
            if len(usable):
                bins, _ = Bins.sort([(path, n, histogram.xmin[n], histogram.xmax[n]) for n in usable])
                data = select_observations(bins, {path: histogram}).measured
                assert np.isfinite(Whitening(data, data.error, np.ones(len(data)), "published").log_norm()), path
    assert count > 500


@needs_rivet
def test_empty_reference_files_hold_no_references():
    paths = [f"/{analysis}/d01-x01-y01" for analysis in (*EMPTY, "ALEPH_1996_I428072")]
    assert list(read_references(None, paths)) == paths[-1:]
    assert read_references(None, paths[:1]) == {}


@needs_data
@pytest.mark.parametrize("name", ["pythia-run.yoda", "ALEPH_1996_S3486095.yoda"])
def test_yoda1_files_equal_a_reading_line_by_line(name):
    file = WILD / "yoda1" / name
    ours = read_histograms(file, lambda name: True)
    blocks = re.findall(r"BEGIN YODA_(\w+)_V2 (\S+)\n.*?\n---\n(.*?)END", file.read_text(), re.DOTALL)
    for kind, path, text in blocks:
        expected = []
        for line in text.splitlines():
            if line[0] in "#TUO":
                continue
            a, b, c, *rest = map(float, line.split())
            if kind == "HISTO1D":
                expected.append([a, b, c / (b - a), rest[0] ** 0.5 / (b - a)])
            elif kind == "SCATTER2D":
                expected.append([a - b, a + c, rest[0], (rest[1] + rest[2]) / 2])
            else:
                expected.append([1, 1, a, b**0.5 if kind == "COUNTER" else (b + c) / 2])
        if path != "/RAW/_EVTCOUNT":
            found = ours[path.removeprefix("/REF")]
            np.testing.assert_allclose(np.c_[found.xmin, found.xmax, found.value, found.error], expected, err_msg=path)
    assert len(blocks) > 50
    if name == "pythia-run.yoda":
        assert ours["/ALEPH_1996_S3486095/d25-x01-y01"].value[16] == pytest.approx(101.73, abs=0.005)


@needs_data
@needs_yoda
def test_rivet4_histograms_and_profiles_equal_yodas_scatters():
    kinds = set()
    for file in [*LEP.glob("mc/0000/*.gz"), *WILD.glob("sherpa-drell-yan/mc/03/*.gz")]:
        ours = read_histograms(file, lambda name: "[" not in name and "_EVTCOUNT" not in name, breakdown=True)
        theirs = oracle("yoda_scatters", file)
        for name, histogram in ours.items():
            assert_equals_scatter(histogram, theirs[name], name)
        kinds |= {theirs[name]["type"] for name in ours}
    assert {"Histo1D", "Profile1D", "Counter"} <= kinds
