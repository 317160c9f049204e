"""A launcher's own flags, which end at the script's name."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from mlmanifest.diagnostics import InputError, Source
from mlmanifest.documents.data import dig, texts_in
from mlmanifest.documents.yaml_reader import read_yaml
from mlmanifest.shell.programs import Call
from mlmanifest.shell.tokens import UNKNOWN
from mlmanifest.shell.words import IN_FILE, Environment, Word, number

_LOOPBACK = r"(localhost|127\.[0-9.]+|0\.0\.0\.0|\[?::1\]?)(:.*)?"
_A_SWITCH = "--(enable|disable|no|trust|enforce|use|skip|colocate|headless)\\b"


class Setting(NamedTuple):
    """A flag or a variable. Messages quote its name, and its value only as a number: it might be a credential."""

    name: str
    """The name of the flag or variable, as it was spelt."""
    text: str
    word: Word

    @property
    def number(self) -> int | None:
        return number(self.text)

    @property
    def is_loopback(self) -> bool:
        return re.fullmatch(_LOOPBACK, self.text) is not None


class MeetingPlace(NamedTuple):
    """The setting that holds the address of a launcher's first pod."""

    address: Setting
    needs_own_name: bool = False
    """Whether a pod listens only if it finds that address to be its own."""


class Flags(NamedTuple):
    settings: dict[str, Setting]
    """The flags that were given, by their names with inner hyphens and no leading ones."""
    rest: list[Word]
    """The script and its arguments."""
    is_whole: bool
    """Whether these are surely all the flags. A variable may hold more."""

    def lacks(self, name: str) -> bool:
        return self.is_whole and name not in self.settings

    def number(self, name: str, default: int) -> int | None:
        """Return a flag's value, or `default` if it is surely absent, or None if it is not known."""
        return self.settings[name].number if name in self.settings else default if self.is_whole else None


def flags_of(words: list[Word], switches: Collection[str], abbreviated: Collection[str] = ()) -> Flags:
    """Read a launcher's flags from the start of its arguments.

    All but `switches` take a value. One of `abbreviated` may be cut short, as argparse allows.
    """
    settings: dict[str, Setting] = {}
    index = 0
    while index < len(words) and (word := words[index]).text.startswith("-"):
        index += 1
        if word.text == "--":
            break
        spelt, has_value, value = word.text.partition("=")
        if UNKNOWN in spelt:
            return Flags(settings, [], False)
        name = spelt.lstrip("-").replace("_", "-")
        if spelt.startswith("--") and len(longer := [full for full in abbreviated if full.startswith(name)]) == 1:
            name = longer[0]
        if not has_value and name not in switches and index < len(words) and not words[index].text.startswith("--"):
            value, index = words[index].text, index + 1
        settings[name] = Setting(spelt, value, word)
    return Flags(settings, words[index:], not (index < len(words) and may_be_flags(words[index])))


def flags_anywhere(words: list[Word], aliases: Mapping[str, str]) -> Flags:
    """Read the flags of a program that takes them among its other arguments. `aliases` gives each its usual name."""
    settings, is_whole = dict[str, Setting](), True
    for index, word in enumerate(words):
        spelt, has_value, value = word.text.partition("=")
        before = words[index - 1].text if index else ""
        if spelt.startswith("-") and UNKNOWN not in spelt:
            following = "".join(after.text for after in words[index + 1 : index + 2] if not after.text.startswith("-"))
            name = re.sub("[_.]", "-", spelt.lstrip("-"))
            settings[aliases.get(name, name)] = Setting(spelt, value if has_value else following, word)
        elif spelt.startswith(("-", UNKNOWN)) and index:  # the first word is a model or a script
            is_whole &= before.startswith("-") and "=" not in before and not re.match(_A_SWITCH, before)
    return Flags(settings, [], is_whole)


def settings_file(call: Call, setting: Setting | None, files: Mapping[str, str]) -> dict[str, Word] | None:
    """Return the single values of the YAML file that a flag names, by their keys, or None if it is not mounted."""
    path = call.path_of(setting.text) if setting else ""
    try:
        documents = read_yaml(Source(path, files[path]), is_generated=True)
    except (KeyError, InputError):
        return None
    values = ((at, text) for node, _ in documents[:1] for at, text in texts_in(node) if at and dig(node, *at) == text)
    return {str(at[-1]): Word(text, (IN_FILE, path), str(at[-1])) for at, text in values}


def may_be_flags(word: Word) -> bool:
    return word.text.startswith(UNKNOWN) and not word.text.endswith(".py")


def variable(env: Environment, name: str) -> Setting | None:
    word = env.get(name)
    return Setting(name, word.text, word) if word else None
