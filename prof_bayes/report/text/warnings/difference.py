"""How a tune's inputs differ from those of the comparison that it is in."""

from prof_bayes.model.bins import abridge


def other_parameters(*names: str) -> str:
    return f"other parameters ({', '.join(names)})"


def fixed(name: str, value: float) -> str:
    return f"{name} fixed at {value:g}"


def free(name: str) -> str:
    return f"{name} free"


def other_ranges(*names: str) -> str:
    return f"other ranges of {abridge(names, 6)}"


def other_priors() -> str:
    return "other priors"


def other_constraints(*expressions: str) -> str:
    return f"constraints: {', '.join(expressions) or 'none'}"


def unknown_inputs() -> str:
    return "its inputs are not known"


def unknown_data() -> str:
    return "its data and surrogate are not known"


def fitted_elsewhere(bins: int) -> str:
    return f"fitted {bins} bins that the common problem lacks"


def other_data(*bins: str) -> str:
    return f"other data in {abridge(bins, 2)}"


def own_surrogate() -> str:
    return "its own surrogate"


def error_setting(key: str, value: str) -> str:
    return f"{key.replace('_', ' ')}: {value}"


def fitted_held_out(bins: int) -> str:
    return f"fitted {bins} held-out bins, so its held-out score is no test"


def fitted_more(bins: int) -> str:
    return f"fitted {bins} more bins"


def fitted_fewer(bins: int) -> str:
    return f"did not fit {bins} of the bins"


def other_weights() -> str:
    return "other weights"
