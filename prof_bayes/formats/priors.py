"""The priors file: `name uniform [low high]`, `name log-uniform [low high]` or `name normal mean sigma`."""

from collections.abc import Collection

from prof_bayes.errors import FilePath, unknown_name
from prof_bayes.formats.text import read_lines
from prof_bayes.model.prior import Prior

_KINDS = {"uniform": "uniform", "flat": "uniform", "loguniform": "log-uniform"} | dict.fromkeys(
    ("normal", "gauss", "gaussian"), "normal"
)


def read_priors(path: FilePath, names: Collection[str]) -> dict[str, Prior]:
    """The priors that the file gives, for some of the parameters `names`."""
    priors: dict[str, Prior] = {}
    for line in read_lines(path):
        name, *words = line.words
        name = name.removesuffix(":")
        if name not in names:
            raise line.error(unknown_name("parameter", name, names))
        if name in priors:
            raise line.error(f"{name} is given twice")
        kind = _KINDS.get("".join(words[:1]).lower().replace("-", "").replace("_", ""))
        if kind is None:
            raise line.error(f"expected uniform, log-uniform or normal after the name, found {line.text!r}")
        numbers = tuple(line.value(word) for word in words[1:])
        if kind == "normal" and not (len(numbers) == 2 and numbers[1] > 0):
            raise line.error("a normal prior takes a mean and a positive sigma")
        if kind != "normal" and numbers and not (len(numbers) == 2 and numbers[0] < numbers[1]):
            raise line.error(f"a {kind} prior takes no numbers, or a lower and a higher end")
        priors[name] = Prior(kind, numbers)
    return priors
