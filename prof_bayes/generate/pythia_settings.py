"""Pythia's real-valued settings, and what a card in Pythia's language does with them."""

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.generate import pythia_driver
from prof_bayes.generate.cards import Card
from prof_bayes.generate.processes import run_together
from prof_bayes.generate.templates import JOB_FIELDS, fields_of, fill
from prof_bayes.programs import ProgramError, ask

_ANY_FIELD = re.compile(r"([\w:]+)\s*[=\s]\s*(\{[^{}]+\})")
# `Setting = {parameter}`, with or without a format, but with no arithmetic.
_PLAIN_FIELD = re.compile(r"([\w:]+)\s*[=\s]\s*\{([\w:]+?)(?::[^{}:A-Za-z]*[eEfgG])?\}")


@dataclass(frozen=True)
class Setting:
    """A limit that Pythia does not have is infinite."""

    name: str
    lowest: float
    highest: float
    default: float


@functools.cache
def _settings() -> dict[str, Setting]:
    """By name in lower case, as Pythia ignores case."""
    rows = (line.split() for line in pythia_driver.said("setting", ask(pythia_driver.driver(), "settings")))
    return {name.lower(): Setting(name, *map(float, numbers)) for name, *numbers in rows}


def setting_called(name: str, ignored_group: str | None = None) -> str:
    """The setting with this full name or, failing that, the only one with this last part."""
    if name.lower() in _settings():
        return _settings()[name.lower()].name
    names = [setting.name for setting in _settings().values() if setting.name.partition(":")[0] != ignored_group]
    found = [full for full in names if full.lower().endswith(f":{name.lower()}")]
    if len(found) > 1:
        raise InputError(
            f"{name} may be {' or '.join(found)}: give it in full, or put `SETTING = {{{name}}}` in the card"
        )
    if not found:
        known = [full if ":" in name else full.rpartition(":")[2] for full in names]
        hint = unknown_name("real-valued Pythia setting", name, known).partition(": there are")[0]
        raise InputError(f"no card holds {{{name}}}, and {hint}")
    return found[0]


def _tuned_settings(cards: Sequence[Card]) -> list[tuple[str, Setting]]:
    """Each parameter that a card gives to a setting as it is, with that setting."""
    matches = (_PLAIN_FIELD.fullmatch(statement) for card in cards for _, statement in card.statements())
    return [(match[2], _settings()[match[1].lower()]) for match in matches if match and match[1].lower() in _settings()]


def limits(cards: Sequence[Card], names: Sequence[str]) -> dict[str, tuple[float, float]]:
    """The values that all the settings of a parameter allow."""
    found: dict[str, tuple[float, float]] = {}
    for name, setting in _tuned_settings(cards):
        if name in names:
            lowest, highest = found.get(name, (setting.lowest, setting.highest))
            found[name] = (max(lowest, setting.lowest), min(highest, setting.highest))
    return found


def defaults(cards: Sequence[Card], names: Sequence[str]) -> dict[str, float]:
    """Pythia's values before it reads a card."""
    return {name: setting.default for name, setting in _tuned_settings(cards) if name in names}


def require_within_limits(cards: Sequence[Card], ranges: Mapping[str, tuple[float, float]]) -> None:
    """Refuse ranges that take a setting past its limits, at the corners of the parameters in its field."""
    matches = (_ANY_FIELD.fullmatch(statement) for card in cards for _, statement in card.statements())
    for key, field in (match.groups() for match in matches if match):
        setting = _settings().get(key.lower())
        names = list(dict.fromkeys(fields_of(field, [*ranges, *JOB_FIELDS])))
        if setting is None or not set(names) <= set(ranges):
            continue
        for corner in itertools.product(*(ranges[name] for name in names)):
            value = float(fill(field, dict(zip(names, corner, strict=True))))
            if not setting.lowest <= value <= setting.highest:
                raise InputError(
                    f"{field[1:-1]} would be {value:g}, "
                    f"but Pythia keeps {setting.name} between {setting.lowest:g} and {setting.highest:g}"
                )


def try_card(filled: Path, template: Path | None) -> None:
    """Have Pythia read a filled card and start, so that a mistake is met once and before any run."""
    log = filled.with_suffix(".log")
    try:
        run_together([[pythia_driver.driver(), "check", filled.name]], log, None, {})
    except ProgramError as error:
        output = log.read_text(errors="replace")
        reason = next(iter(pythia_driver.said("error", output)), str(error))
        if "could not start" in reason and (own := re.search(r"PYTHIA (?:Error|Abort) .*", output)):
            reason += f" ({own[0].strip()})"
        # Pythia quotes the line that it does not accept.
        quoted = {line.strip() for line in output.splitlines()} - {""}
        lines = enumerate(filled.read_text().splitlines(), 1)
        number = next((number for number, line in lines if line.strip() in quoted), None)
        raise InputError(reason, template, number) from None
