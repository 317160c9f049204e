"""Finding credentials in a file's text by the rules for a command, whatever the file is called."""

import re

from mlmanifest.diagnostics.credentials import assigned_secrets, has_secret_word

_PROGRAMS_PROSE_AND_DATA = (
    r"(?i)\.(?:py[ix]?|ipynb|r|jl|lua|pl|rb|[cm]?[jt]sx?|go|rs|java|scala|kt|c[cu]?|cpp|cuh|h|hpp|proto|sql|patch|diff"
    r"|md|rst|tex|html?|css|svg|[ct]sv|jsonl|lock)\Z"
)
_SETTING = r"""(?<=\w)["'\]]{0,2}[ \t]{0,8}[:=](?!=)[ \t]{0,8}"""
_VARIABLE = r"""\bname["']?: *["']?([\w.-]{1,80})["']?,?(\s{1,80})["']?value["']?:"""
_QUOTED_SETTING = r"""\b(\w{1,80})["'\]]{0,2} ?[:=] ?["']([\w/+=.-]{16,200})["']"""


def is_settings_file(name: str) -> bool:
    """Return whether a bare word in the file is a value. In a program it is mostly another variable."""
    return re.search(_PROGRAMS_PROSE_AND_DATA, name) is None


def secrets_by_line(text: str, *, is_settings: bool) -> dict[int, dict[str, bool]]:
    """Return, by the index of each line, its secret-like names, and whether each is surely given a credential.

    Outside settings only what is sure counts, and only a long text in quotes or a value that looks generated is that.
    """
    found = {}
    lines = re.sub(_VARIABLE, r"\2\1=", text).split("\n") if has_secret_word(text) or "://" in text else ()
    for index, line in enumerate(lines):
        as_command = f"{line} ; {re.sub(_SETTING, '=', line)}"
        if is_settings:
            names = assigned_secrets(as_command)
        else:
            quoted = " ".join(f"{name}={value}" for name, value in re.findall(_QUOTED_SETTING, line))
            named = [*assigned_secrets(quoted).items(), *assigned_secrets(as_command, is_name_enough=False).items()]
            names = {name: True for name, is_sure in named if is_sure}
        if names:
            found[index] = names
    return found
