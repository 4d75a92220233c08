"""Labels files, as people type them."""

import pytest
from support import ROOT

from prof_bayes.errors import InputError
from prof_bayes.formats.labels import ParameterLabel, read_labels
from prof_bayes.formats.ranges import read_axes


def read(tmp_path, text, names=(), encoding="utf-8"):
    (tmp_path / "labels").write_bytes(text.encode(encoding))
    return read_labels(tmp_path / "labels", names)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("between", [" ", "\t", " = ", "=", ": ", ", "])
def test_symbols_and_units_are_read_however_they_are_typed(tmp_path, encoding, between):
    lines = ["# symbols", "Z:b|Lund $b$  [GeV$^{-2}$]  # per area", "", "m|$m_{[1]}$", "αs|α (ISR)\t[]"]
    assert read(tmp_path, "\r\n".join(lines).replace("|", between), encoding=encoding) == {
        "Z:b": ParameterLabel("Lund $b$", "GeV$^{-2}$"),
        "m": ParameterLabel("$m_{[1]}$"),
        "αs": ParameterLabel("α (ISR)"),
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("b", "expected `name symbol`"),
        ("b [GeV]", "expected `name symbol`"),
        ("a $c$", "given twice"),
        ("b $b", "not closed"),
        ("b $$b$$", "empty"),
        (r"b \alpha_s", "between dollar signs"),
        (r"b $\input{x}$", r"Unknown symbol: .input"),
        (r"b $b$ [$\GeV$]", r"Unknown symbol: .GeV"),
        ("b $b_{$", "cannot be drawn"),
        ("b $b_1_2$", "Double subscript"),
        ("b $b$\tGeV", "square brackets"),
        ("b $b$   GeV", "square brackets"),
        ("b $b$, GeV", "square brackets"),
        ("b $b$ [GeV", "square brackets"),
        ("b $" + "{" * 150 + "}" * 150 + "$", "too deeply"),
        ("b " + "x" * 10_000, "at most"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"labels:2: .*{cause}"):
        read(tmp_path, f"a $a$\n{line}\n")


def test_the_wrong_file_is_refused_and_a_gap_is_warned_of(tmp_path, caplog):
    with pytest.raises(InputError, match="labels a, but the parameters are x, y"):
        read(tmp_path, "a $a$", ["x", "y"])
    read(tmp_path, "a $a$\nother $o$", ["a", "b"])
    assert "no label for b" in caplog.text


def test_the_shipped_file_covers_the_shipped_pythia_ranges():
    files = list((ROOT / "share/cards").glob("pythia-*.ranges"))
    assert files and {name for file in files for name in read_axes(file)} <= set(read_labels("pythia"))
