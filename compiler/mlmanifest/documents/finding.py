"""What a rule reports about a piece of data, before anyone knows which line wrote it."""

from typing import NamedTuple

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import FieldPath


class Finding(NamedTuple):
    path: FieldPath
    """From the value that the rule was given."""
    message: str
    fix: str
    code: Code = Code.KUBERNETES_RULE

    def under(self, *steps: str | int) -> "Finding":
        return self._replace(path=(*steps, *self.path))


def refusal(path: FieldPath, message: str, fix: str) -> Finding:
    return Finding(path, message, fix, Code.OPERATOR_RULE)


def doubt(path: FieldPath, message: str, fix: str) -> Finding:
    return Finding(path, message, fix, Code.UNLIKELY_TO_WORK)
