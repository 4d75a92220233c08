"""The page's glossary, so that a reader who is sent the file alone can follow it."""

TERMS = {
    "posterior, mode": "How probable each set of parameter values is, given the data. Its mode is its peak.",
    "68% interval, region": "The smallest set of values that holds 68% of the posterior. Unlike Minuit's error, it "
    "allows for the surrogate's error and for observables that disagree, if the result is calibrated.",
    "cut off": "The posterior is still high at the end of a parameter's range, so on that side the interval is set "
    "by the range and not by the data.",
    "credible level": "Of another tune's point: the share of the posterior that is more probable than that point. "
    "Under 68% it agrees with the posterior; over 95% the posterior disfavours it.",
    "surrogate": "The function, fitted to the generator's runs, that stands in for the generator.",
    "model error": "The share of a bin's value by which the generator misses the data even at its best. It is learned "
    "from the fit and added to each bin's error, so that a few precise bins do not steer the tune.",
    "temperature, T": "The factor by which the errors' squares are enlarged, since bins and observables do not err "
    "independently.",
    "χ², p-value": "With the data's and the runs' errors as stated, and without weights or model error. The tune does "
    "not minimise this χ²; Minuit's point does, if all weights are equal.",
    "objective": "√(χ²/N) over N bins, by which a comparison ranks tunes. Lower is better.",
    "held out": "Observables that no tune was fitted to, which test whether a tune carries over to other data.",
    "moved by": "The root mean square change of an observable's bins, in the fit's σ, as one parameter "
    "crosses its range.",
    "shift without it": "The largest move of any parameter, in units of its width, if one observable or analysis is "
    "left out of the fit.",
}
