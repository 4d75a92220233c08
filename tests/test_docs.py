"""The manual's examples work: `sh` and `python` blocks are run, and longer jobs must at least parse."""

import argparse
import importlib
import os
import re
import shlex
import string
import subprocess
import sys
from pathlib import Path

import pytest
from support import LEP, ROOT, cli, needs_data, needs_pythia, needs_rivet, summary

from prof_bayes.cli.main import COMMANDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())


@needs_data
@needs_rivet
@needs_pythia
@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("walkthrough", "both/report.html"),
        ("surrogates", "closure/closure.json"),
        ("comparing", "comparison/report.html"),
        ("python", "tunes/samples.csv"),
        ("predictions-and-reports", "corner.png"),
        ("figures", "strangeness.pdf"),
        ("generators", "mc/.store"),
    ],
)
def test_examples_run(tmp_path, name, made):
    (tmp_path / "share").symlink_to(ROOT / "share")
    if name in ("predictions-and-reports", "figures"):
        assert cli(LEP / "professor/ipol.dat", "-d", LEP / "ref", "-o", tmp_path / "tunes") == 0
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, text in blocks(ROOT / "docs" / f"{name}.md"):
        if program := {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}.get(language):
            environment = os.environ | {"LEP": str(LEP), "PATH": path}
            done = subprocess.run([*program, text], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, text + done.stderr
    assert (tmp_path / made).exists()
    if name == "walkthrough":
        mode = summary(tmp_path / "constrained")["point"]
        assert mode["aLund"] > mode["bLund"]
        assert len(list(tmp_path.glob("correlations/*/summary.json"))) == 5


def test_every_command_in_the_manual_parses():
    texts = [text.replace("\\\n", "") for page in PAGES for _, text in blocks(page)]
    variables = dict(re.findall(r'(?m)^(\w+)="(.*)"$', "\n".join(texts)))
    texts = [string.Template(text).safe_substitute(variables) for text in texts]
    lines = [
        line for text in texts for line in text.splitlines() if line.startswith("prof2-bayes ") and " @" not in line
    ]
    assert len(lines) > 15
    for line in lines:
        words = shlex.split(line, comments=True)[1:]
        name, parser = words.pop(0) if words[0] in COMMANDS else "tune", argparse.ArgumentParser(prog=line)
        importlib.import_module(f"prof_bayes.cli.{name}").add_arguments(parser)
        parser.parse_intermixed_args(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
