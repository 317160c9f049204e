"""The search for credentials in a file's text, by the rules for a command, whatever the file is called."""

import re

from mlmanifest.diagnostics.codes import Code
from mlmanifest.diagnostics.credentials import assigned_secrets, known_shape, may_assign_secret
from mlmanifest.diagnostics.report import InputError, Report
from mlmanifest.diagnostics.source import Position, Source, place_named

_PROGRAMS_PROSE_AND_DATA = (
    r"(?i)\.(?:py[ix]?|ipynb|r|jl|lua|pl|rb|[cm]?[jt]sx?|go|rs|java|scala|kt|c[cu]?|cpp|cuh|h|hpp|proto|sql|patch|diff"
    r"|md|rst|tex|html?|css|svg|[ct]sv|jsonl|lock)\Z"
)
_NAME, _QUOTE = r"([\w.-]{1,80})", r"""["']?"""
# A line whose value is on the next one: it is continued, or ends in a flag, a block's sign or a variable's name.
_OPEN_END = rf"""(?:\\|--[\w-]{{1,80}}{_QUOTE},?|: *[>|][-+]?|\bname{_QUOTE}: *\S{{1,84}})[ \t\r]*\Z"""
# Each is another way to write NAME=, or a flag and the blank after it.
_AS_IN_A_COMMAND = (
    (rf"\bname{_QUOTE}: *{_QUOTE}{_NAME}{_QUOTE},?\s+{_QUOTE}value{_QUOTE}:", r"\1:"),
    (r": *[>|][-+]?\s*\n\s*", ": "),
    (rf"^\s*(?:ENV|ARG) +{_NAME} +", r"\1="),
    (r"(?<=\w): ?(?:str|Final|Optional)[\w\[\] |]{0,20}=", "="),
    (rf"""(?:getenv|\.get|setdefault|putenv)\(["']{_NAME}["'], *(?=["'])""", r" \1="),
    (rf"(--[\w-]{{1,80}}){_QUOTE}(?:,\s*|\s*\n\s*- +)", r"\1 "),
)
_IS_SET_TO = r"""["'\]]{0,2}[ \t]{0,8}[:=](?![=?+-])[ \t]{0,8}"""
_WHOLE_SETTING = rf"""^\s*(?:- +|export +)?{_QUOTE}{_NAME}{_IS_SET_TO}([^\s#!?*~|>].*)"""
_QUOTED_SETTING = rf"""\b(\w{{1,80}}){_IS_SET_TO}["']([^\s"']{{1,200}})["']"""
_MOST_JOINED = 20
NOT_TEXT = r"[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]|\r(?!\n)"
"""The pattern of the characters that git takes for binary, or that kustomize and Flux refuse in YAML."""


def is_settings_file(name: str) -> bool:
    """Return whether a bare word in the file is a value. In a program it is mostly another variable."""
    return re.search(_PROGRAMS_PROSE_AND_DATA, name) is None


def secrets_by_line(text: str, *, is_settings: bool) -> dict[int, dict[str, bool]]:
    """Return, by the index of each line, its secret-like names, and whether each is surely given a credential."""
    found, joined = {}, list[str]()
    lines = text.split("\n") if may_assign_secret(text) else []
    for index, line in enumerate(lines):
        joined.append(line)
        if len(joined) < _MOST_JOINED and index + 1 < len(lines) and re.search(_OPEN_END, line[-100:]):
            continue
        whole = "\n".join(joined)
        if may_assign_secret(whole) and (names := _secrets_in(whole, is_settings=is_settings)):
            found[index + 1 - len(joined)] = names
        joined = []
    return found


def _secrets_in(line: str, *, is_settings: bool) -> dict[str, bool]:
    """Return the secret-like names of one logical line, and whether each is surely given a credential.

    A value that looks generated counts wherever it stands. Any other counts only where it is plainly a value.
    """
    for pattern, replacement in _AS_IN_A_COMMAND:
        line = re.sub(pattern, replacement, line)
    quoted = " ".join(f"{name}={value}" for name, value in re.findall(_QUOTED_SETTING, line))
    anywhere = re.sub(rf"(?<=\w){_IS_SET_TO}", "=", line)
    named = [*assigned_secrets(quoted).items(), *assigned_secrets(f"{line} ; {anywhere}", is_name_enough=False).items()]
    sure = {name: True for name, is_sure in named if is_sure}
    if not is_settings:
        return sure
    settings = (f"{name}={value}" for name, value in re.findall(_WHOLE_SETTING, line, re.M))
    return assigned_secrets(" ; ".join([line, *settings])) | sure


def report_secrets_in_file(name: str, content: bytes, fix: str, report: Report) -> None:
    """Report the credentials in a file that goes into a ConfigMap. One of a known shape raises an error."""
    text = content.replace(b"\0", b"").decode("utf-8", "replace")  # without NUL, UTF-16 reads as ASCII
    is_settings = is_settings_file(name) and not re.search(NOT_TEXT, text.replace("\r", "\n"))
    shape, secrets = known_shape(text), secrets_by_line(text, is_settings=is_settings)
    source, offset = Source(name, text).blanked(), 0
    for index, line in enumerate(text.split("\n") if shape or secrets else ()):
        at = Position(source, offset)
        offset += len(line) + 1
        if what := shape and known_shape(line):
            raise InputError(Code.CREDENTIAL, at, f"this line holds {what}, and would go into a ConfigMap", fix)
        for key, is_sure in secrets.get(index, {}).items():
            message = (
                f"{key} {'is given a credential' if is_sure else 'looks like a secret'}, and goes into a ConfigMap"
            )
            report.add(Code.CREDENTIAL if is_sure else Code.SECRET_LIKE, at, message, fix)
    if shape:
        raise InputError(Code.CREDENTIAL, place_named(name), f"this file holds {shape}", fix)
