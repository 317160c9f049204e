"""The search for secrets that are typed into a command, a variable, or any other part of an object."""

from collections.abc import Iterator
from itertools import islice

from mlmanifest.diagnostics import Code, advice
from mlmanifest.diagnostics.credentials import assigned_secrets, is_credential, known_shape, looks_secret, verdict_on
from mlmanifest.diagnostics.file_secrets import is_settings_file, secrets_by_line
from mlmanifest.documents.data import FieldPath, Json, dig, texts_in
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.marks import is_managed

_MOST_NAMED = 10
_TO_A_SECRET = advice(
    "keep it in a Secret, and use the secrets option", by_hand="keep it in a Secret, and read that with secretKeyRef"
)


def secrets_in_command(holder: Json) -> Iterator[Finding]:
    """Yield a finding for each secret in the `command` and `args` of `holder`.

    The two are read as one text, since a flag may end the one and its value start the other.
    """
    command, args = (" ".join(word or "''" for word in holder.get(key, ())) for key in ("command", "args"))
    in_command = assigned_secrets(command) if args else None
    fix = advice(
        "set a variable with the secrets option, and have the command read that",
        by_hand="set a variable from a Secret with secretKeyRef, and have the command read that",
    )
    words = (word for key in ("command", "args") for word in holder.get(key, ()))
    if (what := known_shape(f"{command} {args}")) and not any(known_shape(word or "") for word in words):
        message = f"these words hold {what}, which must not reach Git"
        yield Finding(("args" if args else "command",), message, fix, Code.CREDENTIAL)
    for name, is_sure in islice(assigned_secrets(f"{command} {args}").items(), _MOST_NAMED):
        path = ("command" if in_command is None or name in in_command else "args",)
        yield _finding(path, name, fix, is_sure=is_sure)


def secrets_in_variable(path: FieldPath, name: str, value: str, fix: str) -> Iterator[Finding]:
    if looks_secret(name, value):
        yield _finding(path, name, fix, is_sure=is_credential(name, value))


def _finding(path: FieldPath, name: str, fix: str, *, is_sure: bool) -> Finding:
    code, message = verdict_on(name, is_sure=is_sure)
    return Finding(path, message, fix, code)


def known_shapes_in(data: Json) -> Iterator[Finding]:
    texts = texts_in(data)
    for path, text in texts if known_shape("\n".join(text for _, text in texts)) else ():
        if what := known_shape(text):
            yield Finding(path, f"this holds {what}, which must not reach Git", _TO_A_SECRET, Code.CREDENTIAL)


def named_credentials_in(data: Json) -> Iterator[Finding]:
    """Yield the sure credentials in the parts that no other check reads, such as annotations and unknown kinds."""
    is_config_map = data.get("kind") == "ConfigMap"
    if is_config_map and is_managed(data):  # an Experiment's files were searched when they were read
        return
    for path, text in texts_in(data):
        if not path or dig(data, *path) != text:  # a key
            continue
        name = str(dig(data, *path[:-1], "name") if path[-1] == "value" else path[-1]).rpartition("/")[2]
        is_settings = is_config_map and path[0] == "data" and is_settings_file(name)
        lines = secrets_by_line(text, is_settings=is_settings).values()
        names = [name] if is_credential(name, text) else [key for line in lines for key in line if line[key]]
        yield from (_finding(path, key, _TO_A_SECRET, is_sure=True) for key in names[:_MOST_NAMED])
