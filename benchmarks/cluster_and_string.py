"""The figure of docs/cluster-and-string.md: python benchmarks/cluster_and_string.py models/comparison.json OUT.png"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from prof_bayes.report.style import colour, styled

PANELS = {
    "/ALEPH_1996_I428072/d03-x01-y01": ("1 − thrust", "linear"),
    "/ALEPH_1996_I428072/d12-x01-y01": (r"out-of-plane $p_T$ / GeV", "linear"),
    "/ALEPH_1996_I428072/d27-x01-y01": (r"$x_p$ of protons", "log"),
    "/ALEPH_1996_I428072/d33-x01-y01": (r"$x_p$ of $\Lambda$ baryons", "log"),
}
MODELS = ("cluster", "string")


def main(comparison: str, output: str) -> None:
    predictions = json.loads(Path(comparison).read_text())["predictions"]
    with styled():
        figure = Figure((7.5, 5), layout="constrained")
        for axes, (path, (label, scale)) in zip(figure.subplots(2, 2).flat, PANELS.items(), strict=True):
            histogram = predictions[path]
            x = np.add(histogram["xmin"], histogram["xmax"]) / 2
            data = np.array(histogram["data"])
            band = histogram["data_errors"] / data
            axes.fill_between(x, 1 - band, 1 + band, color="0.85", label="ALEPH's error")
            for index, model in enumerate(MODELS):
                default = histogram["values"][f"{model}-default"] / data
                axes.plot(x, default, ":", color=colour(index), label=f"{model}, default")
                tuned = histogram["values"][model] / data
                errors = histogram["errors"][model] / data
                axes.errorbar(x, tuned, errors, color=colour(index), elinewidth=0.6, label=f"{model}, tuned")
            axes.set(xlabel=label, xscale=scale, ylabel="MC / data", ylim=(0.2, 2.2))
            axes.tick_params("x", which="minor", labelbottom=False)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
        figure.savefig(output, dpi=130)


if __name__ == "__main__":
    main(*sys.argv[1:])
