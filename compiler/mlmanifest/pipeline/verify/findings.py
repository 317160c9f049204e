"""What a rule reports, and the building blocks of rules."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Code, listing
from mlmanifest.kube.kinds import FieldPath, Json
from mlmanifest.kube.value_formats import Format


class Finding(NamedTuple):
    path: FieldPath
    """From the value that the rule was given."""
    message: str
    fix: str
    code: Code = Code.KUBERNETES_RULE

    def under(self, *steps: str | int) -> "Finding":
        return self._replace(path=(*steps, *self.path))


Rule = Callable[[Any], Iterable[Finding]]
Rules = dict[str, Rule]
"""By the schema's name for a type, or by `Type.field`."""


def in_format(form: Format, *, may_be_empty: bool = False) -> Rule:
    def rule(text: str) -> Iterable[Finding]:
        if form.accepts(text) or (may_be_empty and not text):
            return ()
        return (Finding((), f"'{text[:80]}' is not a valid {form.name}", form.fix),)

    return rule


def between(least: int, most: int = 2**31 - 1) -> Rule:
    def rule(number: int) -> Iterable[Finding]:
        return () if least <= number <= most else (Finding((), f"{number} is out of range", f"use {least} to {most}"),)

    return rule


def one_of(*choices: str) -> Rule:
    def rule(text: str) -> Iterable[Finding]:
        return (
            ()
            if text in choices
            else (Finding((), f"'{text[:80]}' is not allowed", f"use one of: {listing(choices)}"),)
        )

    return rule


def each(rule: Rule) -> Rule:
    return lambda items: [finding.under(index) for index, item in enumerate(items) for finding in rule(item)]


def all_of(*rules: Rule) -> Rule:
    return lambda value: [finding for rule in rules for finding in rule(value)]


def refused(message: str, fix: str = "remove it") -> Rule:
    return lambda _: (Finding((), message, fix),)


def needs(*fields: str) -> Rule:
    return lambda value: [
        Finding((field,), f"{field} is missing", f"add {field}") for field in fields if not value.get(field)
    ]


def exactly_one(value: Json, fields: Iterable[str]) -> Iterator[Finding]:
    given = [field for field in fields if field in value]
    if len(given) != 1:
        yield Finding(
            tuple(given[-1:]), f"it needs exactly one of {listing(given or fields)}", "keep one" if given else "add one"
        )


def repeated(values: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """The index and value of each repetition. None is no value."""
    seen = set()
    for index, value in enumerate(values):
        if value is not None and value in seen:
            yield index, value
        seen.add(value)
