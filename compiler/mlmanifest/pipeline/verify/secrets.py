"""Secrets that are typed into a command."""

from collections.abc import Iterator
from itertools import islice

from mlmanifest.diagnostics import Code
from mlmanifest.diagnostics.credentials import assigned_secrets
from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding

_MOST_NAMED = 10


def secrets_in_command(holder: Json) -> Iterator[Finding]:
    """`holder` has `command` or `args`. A flag may end the one, and its value start the other."""
    command, args = (" ".join(word or "''" for word in holder.get(key, ())) for key in ("command", "args"))
    in_command = assigned_secrets(command) if args else None
    for name, is_sure in islice(assigned_secrets(f"{command} {args}").items(), _MOST_NAMED):
        path = ("command" if in_command is None or name in in_command else "args",)
        fix = "set a variable with the secrets option, and have the command read that"
        if is_sure:
            yield Finding(path, f"{name} is given a credential, which must not reach Git", fix, Code.CREDENTIAL)
        else:
            yield Finding(path, f"{name} looks like a secret, and its value goes into Git", fix, Code.SECRET_LIKE)
