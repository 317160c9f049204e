"""ruamel's Python parser, mended where it would refuse or misread what libyaml reads: job names hash the values."""

import re
from collections.abc import Callable
from typing import Any

from ruamel.yaml import YAML, reader, scanner, tokens


def python_parser(text: str) -> Callable[[], Any]:
    """A function that gives the next event."""
    yaml = YAML(typ="base", pure=True)
    yaml.Reader, yaml.Scanner = _Text, _Scanner
    return yaml.parse(text).__next__  # type: ignore[no-any-return]


class _Text(reader.Reader):
    blanks = ""

    def peek(self, index: int = 0) -> str:
        char = self.buffer[self.pointer + index]
        return " " if char in self.blanks else char

    def take(self, pattern: str) -> str:
        found = match[0] if (match := re.compile(pattern).match(self.buffer, self.pointer)) else ""
        self.forward(len(found))
        return found


def _with_blanks(blanks: str, scan: Callable[..., Any]) -> Callable[..., Any]:
    """`scan`, seeing these characters as spaces: the library lets only a space end a directive, header or tag."""

    def scanning(self: scanner.Scanner, *arguments: Any) -> Any:
        self.reader.blanks = "\t" if self.reader.prefix(2) == "!<" else blanks  # !<tag:yaml.org,2002:str> has a comma
        found = scan(self, *arguments)
        self.reader.blanks = ""
        return found

    return scanning


class _Scanner(scanner.Scanner):
    scan_tag = _with_blanks("\t,", scanner.Scanner.scan_tag)
    scan_directive = _with_blanks("\t", scanner.Scanner.scan_directive)
    scan_block_scalar_indicators = _with_blanks("\t#", scanner.Scanner.scan_block_scalar_indicators)
    scan_block_scalar_ignored_line = _with_blanks("\t", scanner.Scanner.scan_block_scalar_ignored_line)

    def fetch_more_tokens(self) -> None:
        try:
            super().fetch_more_tokens()
        except (ValueError, OverflowError):  # such as the escape \UFFFFFFFF
            raise scanner.ScannerError(None, None, "found a number out of range", self.reader.get_mark()) from None

    def next_possible_simple_key(self) -> Any:
        """The first is the oldest. The library looks at every open bracket, for every token."""
        return next(iter(keys.values())).token_number if (keys := self.possible_simple_keys) else None

    def stale_possible_simple_keys(self) -> None:
        oldest = next(iter(self.possible_simple_keys.values()), None)
        if oldest and (oldest.line != self.reader.line or self.reader.index - oldest.index > 1024):
            super().stale_possible_simple_keys()

    def scan_yaml_directive_value(self, start_mark: Any) -> tuple[int, int]:
        major, _ = _with_blanks("\t#", scanner.Scanner.scan_yaml_directive_value)(self, start_mark)
        self.yaml_version = major, 2  # 1.1 would change the syntax, and 1.3 fails an assertion
        return major, 2

    def scan_to_next_token(self) -> None:
        """A tab is a blank anywhere but in the indentation of a block."""
        blanks = r"[ \t]*+" if self.flow_level else r"(?:(?<=[^\n])[ \t]*+| *+)"
        if "\n" in self.reader.take(rf"(?:[ \t]*+(?:#[^\n\0]*+)?(?:\n|(?=\0)))*+{blanks}") and not self.flow_level:
            self.allow_simple_key = True

    def check_value(self) -> bool:
        """In brackets a colon needs no blank after it, unless it starts a value such as ::1."""
        text, at = self.reader.buffer, self.reader.pointer
        follows_key = text[max(0, at - 1024) : at].rstrip()[-1:] not in ":,[{"
        return text[at + 1] in " \t\n\0" or (self.flow_level > 0 and (follows_key or text[at + 1] in ",[]{}"))

    def scan_anchor(self, TokenClass: Any) -> Any:
        start = self.reader.get_mark()
        name = self.reader.take(r".[\w-]++(?=[?:%@`])")[1:]  # the colon of "*name: value" is no part of the name
        return TokenClass(name, start, self.reader.get_mark()) if name else super().scan_anchor(TokenClass)

    def fetch_block_scalar(self, style: Any) -> None:
        super().fetch_block_scalar(style)
        if re.compile(r" *\t").match(self.reader.buffer, (end := self.tokens[-1].end_mark).index):
            raise scanner.ScannerError(None, None, "found a tab", end)  # it would cut the text short

    def scan_block_scalar_indentation(self) -> Any:
        """The library refuses a first line that holds fewer blanks than the indentation."""
        lines, end = self.reader.take(r"(?: *+\n)*+").split("\n"), self.reader.get_mark()
        return ["\n"] * (len(lines) - 1), max(map(len, [*lines, self.reader.take(" *")])), end

    def scan_plain(self) -> Any:
        """The library ends an unquoted value at a tab, and does not end the key of {a:[1]} at its colon."""
        ends, margin = (r" \t\n\0,\[\]{}", 0) if self.flow_level else (r" \t\n\0", self.indent + 1)
        word = rf"(?:[^:{ends}]++|:(?![{ends}]))++"
        gap = rf"(?:(?:[ \t]*+\n)++(?!(?:---|\.\.\.)[ \t\n\0]) {{{margin}}})?[ \t]*+"
        start = self.reader.get_mark()
        lines = self.reader.take(rf"{word}(?:{gap}(?!#){word})*+").split("\n")
        value = re.sub("\n(\n*)", lambda breaks: breaks[1] or " ", "\n".join(line.strip(" \t") for line in lines))
        return tokens.ScalarToken(value, True, start, self.reader.get_mark())
