"""A generator that costs next to nothing: a surrogate plus noise. python stand_in.py TABLE PARAMS SEED EVENTS OUTPUT"""

import sys
from pathlib import Path

import numpy as np

table, params, seed, events, output = sys.argv[1:]
saved = np.load(table)
point = np.array(Path(params).read_text().split()[1::2], dtype=float)
value = saved["coefficients"] @ np.prod(((point - saved["origin"]) / saved["scale"]) ** saved["exponents"], axis=1)
error = saved["error"] * np.sqrt(30_000 / int(events))
numbers = np.c_[np.random.default_rng(int(seed)).normal(value, error), error, error]
Path(output).write_text(saved["layout"].tobytes().decode() % tuple(numbers.ravel().tolist()))
