"""What a run directory was asked for: its settings, and each run's point, size and seed."""

import hashlib
import itertools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from prof_bayes.errors import InputError
from prof_bayes.formats.text import json_text, read_json, write_atomic

LARGEST_SEED = 900_000_000  # Pythia's limit


def digest(*content: Any) -> str:
    """A hash of JSON content. Stored seeds and names come from it, so it must never change."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Entry:
    """One run, as it was noted before it started. `seed` is the first of its seeds."""

    point: Mapping[str, float]
    events: int
    labels: Mapping[str, Any]
    seed: int


class Ledger:
    """`settings.json` and `plan.json` in `private`, a hidden directory within the run directory.

    `origin` enters every seed, and a run takes `seeds_per_run` consecutive ones.
    """

    def __init__(self, private: Path, origin: tuple[str, int], seeds_per_run: int):
        self._directory = private.parent
        self._settings_file = private / "settings.json"
        self._plan_file = private / "plan.json"
        self._origin = origin
        self._seeds_per_run = seeds_per_run
        self.entries: dict[str, Entry] = {}

    def forget(self) -> None:
        """Start afresh."""
        self._settings_file.unlink(missing_ok=True)
        self._plan_file.unlink(missing_ok=True)

    def read(self) -> None:
        """Take up the entries of earlier commands."""
        stored = read_json(self._plan_file) if self._plan_file.exists() else {}
        self.entries = {name: Entry(**entry) for name, entry in stored.items()}

    def pin(self, settings: Mapping[str, Any]) -> None:
        """Record settings, or refuse them if the directory has others. One that it lacks is taken on."""
        now = json.loads(json_text(settings))
        before = read_json(self._settings_file) if self._settings_file.exists() else {}
        for key in now:
            if before.get(key, now[key]) != now[key]:
                change = f"{key}: {before[key]}, now {now[key]}"
                raise InputError(f"was made with other settings ({change}). Choose another directory", self._directory)
        write_atomic(self._settings_file, json_text(before | now))

    def note(self, runs: list[tuple[str, Mapping[str, float], int, Mapping[str, Any]]]) -> None:
        """Give each new (name, point, events, labels) seeds that no other run has, and put that on disk."""
        entries = dict(self.entries)
        taken = {seed for entry in entries.values() for seed in self._seeds_from(entry.seed)}
        for name, point, events, labels in runs:
            if name not in entries:
                entries[name] = Entry(point, events, dict(labels), self._free_seed(name, point, events, taken))
                taken.update(self._seeds_from(entries[name].seed))
            elif (entries[name].point, entries[name].events) != (point, events):
                raise InputError(
                    f"already has a run {name}, of another point or size. Choose a new directory", self._directory
                )
        if entries != self.entries:
            write_atomic(self._plan_file, json_text({name: asdict(entry) for name, entry in entries.items()}))
            self.entries = entries

    def _seeds_from(self, first: int) -> range:
        return range(first, first + self._seeds_per_run)

    def _free_seed(self, name: str, point: Mapping[str, float], events: int, taken: set[int]) -> int:
        hashes = (int(digest(self._origin, name, point, events, attempt), 16) for attempt in itertools.count())
        seeds = (1 + number % (LARGEST_SEED - self._seeds_per_run) for number in hashes)
        return next(seed for seed in seeds if taken.isdisjoint(self._seeds_from(seed)))
