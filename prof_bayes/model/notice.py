"""A warning for the user, as a record that programs can act on and that prints as a sentence."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypedDict

UNTYPED = "text"


class Notice(str):
    """`Notice("posterior.at_bound", "aLund", value=0.2)`: a kind, its subjects (names), and numbers.

    The kind `topic.name` is worded by the function `name` in report/text/warnings/`topic`.py, which is given the
    subjects and numbers. A Notice is that sentence too, so it prints, joins and compares as text.
    """

    kind: str
    subjects: tuple[str, ...]
    numbers: dict[str, float]

    def __new__(cls, kind: str, /, *subjects: object, **numbers: float) -> Self:
        from prof_bayes.report.text.warnings import sentence

        names = [str(subject) for subject in subjects]
        return cls.worded(sentence(kind, names, numbers), kind, names, numbers)

    @classmethod
    def worded(
        cls,
        sentence: str,
        kind: str = UNTYPED,
        subjects: Iterable[str] = (),
        numbers: Mapping[str, float] | None = None,
    ) -> Self:
        """One whose sentence exists already: it was stored, or another program wrote it."""
        notice = str.__new__(cls, sentence)
        notice.kind = kind
        notice.subjects = tuple(subjects)
        notice.numbers = dict(numbers or {})
        return notice

    def __reduce__(self) -> tuple[Any, ...]:
        return self.worded, (str(self), self.kind, self.subjects, self.numbers)


def as_notices(warnings: Iterable[str]) -> tuple[Notice, ...]:
    """Bare sentences, such as a generator's own, get the kind `text`."""
    return tuple(warning if isinstance(warning, Notice) else Notice.worded(warning) for warning in warnings)


class NoticeDetail(TypedDict):
    kind: str
    subjects: list[str]
    numbers: dict[str, float]


class NoticesJson(TypedDict):
    warnings: list[str]
    warning_details: list[NoticeDetail]


def notices_json(warnings: Iterable[str]) -> NoticesJson:
    """The keys `warnings` (sentences) and `warning_details` (their kinds, subjects and numbers) of our files."""
    notices = as_notices(warnings)
    return {
        "warnings": [str(notice) for notice in notices],
        "warning_details": [{"kind": n.kind, "subjects": list(n.subjects), "numbers": n.numbers} for n in notices],
    }


def notices_from_json(record: Mapping[str, Any]) -> tuple[Notice, ...]:
    """The inverse of `notices_json`. Release 0.1.0 stored the sentences alone."""
    sentences = record["warnings"]
    details = record.get("warning_details", [])
    if len(details) != len(sentences):
        return as_notices(sentences)
    return tuple(Notice.worded(sentence, **detail) for sentence, detail in zip(sentences, details, strict=True))
