"""Text with fields, as `prof2-sample` takes it: `{a}`, `{a:<10.3f}`, `{2*a}`, `{N}`.

Beyond Python's `str.format`, names may hold colons, and braces that plainly belong to the generator stay
(Pythia's `{1,2}`, Sherpa's `(run){`). Any other braces must be a sound field, or doubled.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.model.expression import MAX_LENGTH, Expression, name_pattern

# The fields of every run, each with a value of its type. N is the name of the run's directory.
_JOB_EXAMPLES = {"seed": 1, "events": 1, "N": "0000"}
JOB_FIELDS = tuple(_JOB_EXAMPLES)

_BRACES = re.compile(r"\{\{|\}\}|\{(?P<inside>[^{}\n]*)\}|[{}]")
_ENDING = re.compile(r"(![rsa])?(:(?P<style>(.?[<>=^])?[-+ ]?z?#?\d{0,3}[,_]?(\.\d{1,3})?[a-zA-Z%]?))?")
_NAME = re.compile(r"[A-Za-z_/][\w/:.]*")
_NUMBER = re.compile(r"\s*[-+]?[\d.]+([eE][-+]?\d+)?\s*")
_VARIABLE = re.compile(r"(?![eE][-+]?\d)[^\W\d]\w*\b(?!\s*\()")  # a word that is no function or exponent
_LIST_OR_PROSE = re.compile(r"[,=;]|[\w:]\s+[\w$\"'\[]")
_LARGEST_EXACT_INTEGER = 2**53
_ADVICE = "Write {{ and }} for braces that are to stay"


@dataclass(frozen=True)
class _Field:
    """What stands between one pair of braces. `formula` is None where `subject` is a bare name."""

    subject: str
    formula: Expression | None
    as_text: bool
    style: str

    @property
    def names(self) -> tuple[str, ...]:
        return self.formula.used if self.formula else (self.subject,)

    def written(self, values: Mapping[str, Any]) -> str:
        value = self._worked_out(self.formula, values) if self.formula else values[self.subject]
        try:
            return format(str(value) if self.as_text else value, self.style)
        except ValueError, OverflowError:
            raise InputError(f"{self.subject} cannot be written in the format {self.style!r}") from None

    def _worked_out(self, formula: Expression, values: Mapping[str, Any]) -> float:
        point = {name: values[name] for name in formula.used}
        if texts := [name for name, value in point.items() if isinstance(value, str)]:
            raise InputError(f"{texts[0]} is text, so {{{self.subject}}} cannot be worked out")
        value = float(formula(np.array([point.get(name, 0) for name in formula.names])))
        if not math.isfinite(value):
            place = ", ".join(f"{name} = {number:g}" for name, number in point.items())
            raise InputError(f"{{{self.subject}}} is not a finite number" + (f" at {place}" if place else ""))
        # Whole numbers get no decimal point, which a generator would refuse in {seed + 1} or {floor(n)}.
        whole = value.is_integer() and abs(value) < _LARGEST_EXACT_INTEGER
        return int(value) if whole and "." not in self.style else value


def _readings(inside: str) -> list[tuple[str, bool, str]]:
    """Each way to split `subject!conversion:style`, the longest subject first, as names may hold colons."""
    cuts = [len(inside), *(mark.start() for mark in reversed(list(re.finditer("[:!]", inside))))]
    endings = [(cut, _ENDING.fullmatch(inside, cut)) for cut in cuts]
    return [(inside[:cut].strip(), bool(ending[1]), ending["style"] or "") for cut, ending in endings if ending]


def _field(inside: str, known: Collection[str]) -> _Field | None:
    """The field, or None for the generator's own braces. What is neither raises InputError."""
    if _NUMBER.fullmatch(inside):
        return None
    readings = _readings(inside) if len(inside) <= MAX_LENGTH else [(inside, False, "")]
    for subject, as_text, style in readings:
        if subject in known:
            return _Field(subject, None, as_text, style)
        try:
            if not _NUMBER.fullmatch(subject):
                return _Field(subject, Expression(subject, list(known)), as_text, style)
        except InputError as error:
            reason = f"the field {{{inside[:MAX_LENGTH]}}}: {error}"
    if not re.search(name_pattern(known), inside):
        outside_brackets = re.sub(r"\(.*\)", "()", inside)
        if _LIST_OR_PROSE.search(outside_brackets) or not _VARIABLE.search(inside):
            return None
    head, _, style = inside.rpartition(":")
    if head in known:
        reason = f"the field {{{inside}}}: {style!r} is not a format, such as .3f"
    elif _NAME.fullmatch(subject) and not re.search(name_pattern(known), subject):
        reason = unknown_name("parameter", subject, known)
    raise InputError(reason if reason.endswith("?") else f"{reason}. {_ADVICE}")


def _sound_field(match: re.Match[str], known: Collection[str]) -> _Field | None:
    try:
        return None if match["inside"] is None else _field(match["inside"], known)
    except InputError:
        return None  # `misspelt_field` reports it, unless it is in a comment


def fields_of(template: str, known: Collection[str] = ()) -> list[str]:
    """The names in the template's fields. Those within arithmetic are found only if they are `known`."""
    names: list[str] = []
    for match in _BRACES.finditer(template):
        if field := _sound_field(match, known):
            names += field.names
        elif match["inside"] and len(match["inside"]) <= MAX_LENGTH:
            names.append(_readings(match["inside"])[-1][0])
    return names


def fill(template: str, values: Mapping[str, object]) -> str:
    """The template with its fields replaced. Those of JOB_FIELDS that have no value stay, for a later step."""
    known = list(dict.fromkeys([*values, *JOB_FIELDS]))

    def filled(match: re.Match[str]) -> str:
        if match["inside"] is None:
            return match[0][0]
        field = _sound_field(match, known)
        if field is None:
            return match[0]
        absent = [name for name in field.names if name not in values]
        if absent and len(absent) < len(field.names):
            raise InputError(f"{match[0]} needs {absent[0]}, which only a run has")
        return match[0] if absent else field.written(values)

    return _BRACES.sub(filled, template)


def misspelt_field(template: str, known: Collection[str]) -> str | None:
    """The complaint about the first field that `fill` could not fill from values of the `known` names.

    `known` lists JOB_FIELDS too, so a parameter that is itself called N or seed is there twice.
    """
    name = name_pattern(known)
    parameters = Counter(list(known)) - Counter(JOB_FIELDS)
    for match in _BRACES.finditer(template):
        before = template[max(0, match.start() - MAX_LENGTH) : match.start()]
        after = template[match.end() : match.end() + MAX_LENGTH]
        if match[0] == "{" and (half := re.match(name, after)):
            return f"the field {{{half[0]} is not closed, or holds another. {_ADVICE}"
        if match[0] == "}" and (half := re.search(rf"({name})(:[^\s{{}}]*)?\Z", before)):
            return f"the field {half[0]}}} is not opened. {_ADVICE}"
        try:
            if match["inside"] is not None and (field := _field(match["inside"], known)):
                _try_out(field, parameters)
        except InputError as error:
            return str(error)
    return None


def _try_out(field: _Field, parameters: Collection[str]) -> None:
    """Raise what `written` would at every point: a format that does not suit, or arithmetic on N."""
    examples = _JOB_EXAMPLES | dict.fromkeys(parameters, 1.0)
    if field.formula is None:
        field.written(examples)
    elif "N" in field.names and "N" not in parameters:
        raise InputError(f"N is the run's name, so {{{field.subject}}} cannot be worked out. For a number, use seed")
    else:
        replace(field, formula=None).written({field.subject: 1.0 if "." in field.style else 1})
