"""YODA and ROOT files: every kind of object, with values worked out by hand."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import needs_module, needs_yoda, oracle, yoda_text

import prof_bayes as pb
from prof_bayes.formats.histograms import read_histograms
from prof_bayes.formats.references import read_references
from prof_bayes.formats.scatters import band_text, scatters_text
from prof_bayes.model.bins import Bins
from prof_bayes.model.histogram import ErrorSource, SourceKind
from prof_bayes.stats.whitening import Whitening
from prof_bayes.studies.pairing import select_observations

SAVED_AS = {
    "plain": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "blank lines and trailing blanks": lambda text: text.replace("\n", " \n\n").encode(),
}


def block(kind, rows, annotations="", name="/A/h"):
    return f"BEGIN YODA_{kind} {name}\n{annotations}Path: {name}\n---\n{rows}\nEND YODA_{kind}\n\n"


ESTIMATE = """\
BEGIN YODA_ESTIMATE1D_V3 /REF/A/h
Path: /REF/A/h
Type: Estimate1D
---
Edges(A1): [0, 1, 2, 3, 4]
ErrorLabels: ["stat", "sys,one", "sys,two"]
# value	errDn(1)	errUp(1)	errDn(2)	errUp(2)	errDn(3)	errUp(3)
nan	---	---	---	---	---	---
10	-3	3	-4	4	---	---
nan	---	---	---	---	---	---
20	-3	3	---	---	0	4
30	-3	3	4	-4	-12	12
nan	---	---	---	---	---	---
END YODA_ESTIMATE1D_V3
"""


@pytest.mark.parametrize("form", SAVED_AS)
def test_one_sided_errors_changing_sources_nan_rows_and_options(save, form):
    path = save(gzip.compress(SAVED_AS[form](ESTIMATE)), "ref.yoda.gz")
    bins, _ = Bins.sort([("/A:OPT=1/h", n, n, n + 1) for n in range(5)] + [("/B/h", 0, 0, 1)])
    selection = select_observations(bins, read_references(path.parent, bins.histograms))
    data = selection.measured
    assert (data.value.tolist(), data.error.tolist(), data.error_down.tolist()) == (
        [10, 20, 30],
        [5, 4, 13],
        [5, 3, 13],
    )
    assert selection.left_out == {"no reference": ["/A:OPT=1/h#4", "/B/h"], "NaN in the reference": ["/A:OPT=1/h#1"]}
    root = Whitening(data, data.error, np.ones(3), "published").colour(np.eye(3))
    assert root.T @ root == pytest.approx(np.array([[25, 0, -16], [0, 16, 24], [-16, 24, 169]]))
    root = Whitening(data, data.error, np.ones(3), 0.5).colour(np.eye(3))
    assert (root.T @ root)[0, 1] == pytest.approx(0.5 * 4 * 2)


def test_truncated_yoda_is_refused_and_spoils_no_later_read(save):
    for content, name in (
        (ESTIMATE[:-60], "cut.yoda"),
        (gzip.compress(ESTIMATE.encode())[:-30], "cut.yoda.gz"),
        ("", "no.yoda"),
    ):
        with pytest.raises(pb.InputError, match="truncated|empty"):
            read_histograms(save(content, name))
    assert read_histograms(save(ESTIMATE, "whole.yoda"))["/A/h"].value[0] == 10


def test_auxiliary_objects_are_skipped(save):
    bins, _ = Bins.sort([(path, 0, 0, 1) for path in ("/A/h", "/RAW/A/h", "/TMP/x", "/A/_n", "/A/h[MUR2]")])
    assert list(read_histograms(save(yoda_text(bins, np.ones(5), np.ones(5)), "run.yoda"))) == ["/A/h"]


@needs_module("uproot")
def test_root_histograms(tmp_path):
    import uproot

    with uproot.recreate(tmp_path / "run.root") as file:
        file["A/h"] = np.array([4.0, 9.0]), np.array([0.0, 1.0, 3.0])
    found = read_histograms(tmp_path / "run.root")["/A/h"]
    assert (found.value.tolist(), found.error.tolist(), found.xmax.tolist()) == ([4, 9], [2, 3], [1, 3])


@given(st.integers(0, 999))
def test_predictions_are_written_on_their_own_x_ranges(tmp_path_factory, seed):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("yoda") / "file.yoda"
    edges, (value, down, up) = np.sort(rng.normal(size=8)), rng.random((3, 4))
    bins, _ = Bins.sort([("/A/h", 2 * n, edges[2 * n], edges[2 * n + 1]) for n in range(4)])
    path.write_text(scatters_text(bins, value, down, up))
    found = np.array(list(vars(read_histograms(path)["/A/h"]).values())[:5])
    assert found == pytest.approx(np.array([edges[::2], edges[1::2], value, down, up]), abs=1e-8)


TOTALS = "Total\tTotal\t9 9 9 9 9\nUnderflow\tUnderflow\t7 7 7 7 7\nOverflow\tOverflow\t8 8 8 8 8\n# xlow xhigh\n"


@given(st.lists(st.tuples(st.sampled_from([0, 1e-7, -1e-7, 3]), st.floats(0.1, 5)), min_size=1, max_size=8))
def test_yoda1_bins_keep_their_own_widths_whatever_the_gaps(tmp_path_factory, steps):
    edges = np.cumsum(steps).reshape(-1, 2)
    density = 10.0 + np.arange(len(edges))
    rows = [f"{a} {b} {y * (b - a)} {(b - a) ** 2 / 4} 0 0 5" for (a, b), y in zip(edges, density, strict=True)]
    path = tmp_path_factory.mktemp("gaps") / "run.yoda"
    path.write_text(block("HISTO1D_V2", TOTALS + "\n".join(rows)))
    found = read_histograms(path)["/A/h"]
    assert np.c_[found.xmin, found.xmax] == pytest.approx(edges)
    assert found.value == pytest.approx(density) and found.error == pytest.approx(0.5)


def test_yoda1_profile_with_a_gap_an_empty_bin_and_one_entry(save):
    # The first bin has y = 1, 2, 6: mean 3, variance 7.
    rows = "0 1 3 3 0 0 9 41 3\n4 5 0 0 0 0 0 0 0\n5 7 2 4 0 0 10 50 1"
    found = read_histograms(save(block("PROFILE1D_V2", TOTALS + rows)))["/A/h"]
    assert found.xmin.tolist() == [0, 4, 5]
    assert found.value == pytest.approx([3, np.nan, 5], nan_ok=True)
    assert found.error == pytest.approx([(7 / 3) ** 0.5, 0, np.nan], nan_ok=True)


def test_files_from_before_yoda_1_7(save):
    text = "# BEGIN YODA_HISTO1D /A/h\nPath=/A/h\nTitle=\n" + TOTALS + "0 2 6 4 0 0 9\n# END YODA_HISTO1D\n"
    found = read_histograms(save(text))["/A/h"]
    assert (found.value.tolist(), found.error.tolist()) == ([3], [1])


@pytest.mark.parametrize("quote", ["", "'"])
def test_yoda1_error_breakdown(save, quote):
    points = '{0: {stat: {dn: -3, up: 3}, "sys,jes": {dn: 4, up: -4}},\n  1: {stat: {dn: -1e-1, up: 1e-1}}}'
    text = block("SCATTER2D_V2", "1 1 1 10 5 5\n3 1 1 20 0.1 0.1", f"ErrorBreakdown: {quote}{points}{quote}\n")
    found = read_histograms(save(text), breakdown=True)["/A/h"]
    assert found.systematics == pytest.approx(np.array([[-4, 0], [0, 0]])) and found.error.tolist() == [5, 0.1]
    assert found.sources[1:] == (
        ErrorSource("stat", SourceKind.INDEPENDENT),
        ErrorSource("sys,jes", SourceKind.CORRELATED),
    )
    with pytest.raises(pb.InputError, match="a file:1: /A/h .* ErrorBreakdown"):
        read_histograms(save(text.replace("dn", "down")), breakdown=True)


CELLS = [(0, 1, 0, 2), (1, 3, 0, 2), (0, 1, 2, 5), (1, 3, 2, 5)]


def two_axes(kind):
    """The densities 1, 2, 3, 4 in CELLS, with errors a tenth of them. YODA 1 wrote y fastest."""
    old = [(*CELLS[n], n + 1.0) for n in (0, 2, 1, 3)]
    if kind == "HISTO2D_V2":
        sums = [(a, b, c, d, z * (b - a) * (d - c)) for a, b, c, d, z in old]
        rows = [f"{a} {b} {c} {d} {w} {w * w / 100} 0 0 0 0 0 9" for a, b, c, d, w in sums]
        return block(kind, "\n".join(["Total Total 9 9 0 0 0 0 0 9", *rows]))
    if kind == "SCATTER3D_V2":
        points = [((a + b) / 2, *[(b - a) / 2] * 2, (c + d) / 2, *[(d - c) / 2] * 2, z) for a, b, c, d, z in old]
        return block(kind, "\n".join(" ".join(map(str, [*p, p[-1] / 10, p[-1] / 10])) for p in points))
    grid = np.pad([[1.0, 2.0], [3.0, 4.0]], 1, constant_values=99).ravel()
    header = 'Edges(A1): [0, 1, 3]\nEdges(A2): [0, 2, 5]\nErrorLabels: ["stat"]\n'
    return block(kind, header + "\n".join(f"{z} {-z / 10} {z / 10}" for z in grid))


@pytest.mark.parametrize("kind", ["HISTO2D_V2", "SCATTER3D_V2", "ESTIMATE2D_V3"])
def test_two_axes_are_numbered_through_x_first_and_written_back(save, kind):
    found = read_histograms(save(two_axes(kind)))["/A/h"]
    assert found.value == pytest.approx([1, 2, 3, 4]) and found.error == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert found.cells[:, :2].reshape(4, 4) == pytest.approx(np.array(CELLS))
    bins = Bins(np.full(4, "/A/h"), np.arange(4), found.xmin, found.xmax).with_cells({"/A/h": found.cells})
    for write in (scatters_text, band_text):
        again = read_histograms(save(write(bins, found.value, found.error, found.value * 2)))["/A/h"]
        assert again.value == pytest.approx(found.value) and again.cells == pytest.approx(found.cells, nan_ok=True)


@needs_yoda
@pytest.mark.parametrize("kind", ["HISTO2D_V2", "ESTIMATE2D_V3"])
def test_yoda_numbers_two_axes_so_too(save, kind):
    points = np.reshape(oracle("yoda_scatters", save(two_axes(kind)))["/A/h"]["points"], (4, 9))
    assert points[:, 2] == pytest.approx([1, 2, 3, 4])


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("COUNTER_V2", "# sumW sumW2 numEntries\n6 4 9"),
        ("COUNTER_V3", "6 4 9"),
        ("SCATTER1D_V2", "6 1 3"),
        ("ESTIMATE0D_V3", 'ErrorLabels: ["stats"]\n6 -2 2'),
    ],
)
def test_counters_have_one_bin(save, kind, rows):
    found = read_histograms(save(block(kind, rows)))["/A/h"]
    assert np.r_[found.xmin, found.xmax, found.value, found.error].tolist() == [1, 1, 6, 2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10\t-3\t3\t-4\t4\t---\t---\n", "", "5 rows of numbers, and its edges need 6"),
        ("20\t-3", "20", "row 4 has 6 numbers"),
        ("30\t", "thirty\t", "thirty"),
        ("Edges(A1): [0, 1, 2, 3, 4]\n", "", "6 rows"),
    ],
)
def test_damaged_objects_are_refused_with_their_line(save, old, new, message):
    with pytest.raises(pb.InputError, match=f"a file:3: /REF/A/h cannot be read: .*{message}"):
        read_histograms(save("\n\n" + ESTIMATE.replace(old, new)))


def change_yoda(tmp_path, monkeypatch, statement):
    """Have YODA's own Python run the statement as it starts."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(f"import yoda\n{statement}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))


@needs_yoda
def test_objects_that_yoda_reads_from_hdf5_equal_their_text(save, tmp_path, monkeypatch):
    """conda-forge's YODA has no HDF5, so its text reader stands in for readH5. All that follows is real."""
    text = save(ESTIMATE + two_axes("ESTIMATE2D_V3").replace("/A/h", "/A/g"))
    change_yoda(tmp_path, monkeypatch, f"yoda.readH5 = lambda name, **more: yoda.readYODA({str(text)!r}, **more)")
    ours, theirs = (read_histograms(file, breakdown=True) for file in (save("", "file.yoda.h5"), text))
    assert ours.keys() == theirs.keys() == {"/A/g", "/A/h"}
    for name in ours:
        for key in ("value", "error", "xmax", "systematics"):
            np.testing.assert_allclose(getattr(ours[name], key), getattr(theirs[name], key))


@pytest.mark.parametrize("yoda", ["absent", "old"])
def test_an_absent_or_old_yoda_matters_only_for_hdf5(save, tmp_path, monkeypatch, yoda):
    if yoda == "absent":
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        change_yoda(tmp_path, monkeypatch, "del yoda.readH5")
    with pytest.raises(pb.ProfBayesError, match="YODA 2.1 .* built with HDF5.* yodacnv"):
        read_references(save("", "file.yoda.h5").parent, ["/A/h"])
    assert read_references(save(ESTIMATE, "file.yoda").parent, ["/A/h"])["/A/h"].value[0] == 10


@needs_module("uproot")
def test_root_histograms_of_two_axes(tmp_path):
    import uproot

    with uproot.recreate(tmp_path / "run.root") as file:
        file["A/h"] = np.array([[1.0, 3.0], [2.0, 4.0]]), np.array([0.0, 1.0, 3.0]), np.array([0.0, 2.0, 5.0])
    found = read_histograms(tmp_path / "run.root")["/A/h"]
    assert found.value.tolist() == [1, 2, 3, 4] and found.cells[:, :2].reshape(4, 4) == pytest.approx(np.array(CELLS))


def test_an_open_bin_is_written_and_read(save):
    bins, _ = Bins.sort([("/A/h", 0, -np.inf, 0), ("/A/h", 1, 0, np.inf)])
    found = read_histograms(save(scatters_text(bins, *np.ones((3, 2)))))["/A/h"]
    assert (found.xmin.tolist(), found.xmax.tolist()) == ([-np.inf, 0], [0, np.inf])
