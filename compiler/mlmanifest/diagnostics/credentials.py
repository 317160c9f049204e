"""Recognising credentials, so that they reach neither Git nor a log."""

import re
from collections.abc import Iterator
from functools import lru_cache

_START = r"(?:\b|(?<=\\[nrt]))"  # in a file's own text, the letter of an escape may come first
# Each shape has literal hints, so that clean text is passed without running a pattern.
_SHAPES = (
    ("an AWS access key", ("AKIA", "ASIA"), _START + r"((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("a Hugging Face token", ("hf_",), _START + r"(hf_[A-Za-z0-9]{30,})"),
    ("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _START + r"(gh[pousr]_[A-Za-z0-9]{30,})"),
    ("a GitHub token", ("github_pat_",), _START + r"(github_pat_\w{30,})"),
    ("a GitLab token", ("glpat-",), _START + r"(glpat-[\w-]{20,})"),
    ("a Slack token", ("xox",), _START + r"(xox[abprs]-[\w-]{20,})"),
    ("an API key", ("sk-ant-", "sk-proj-"), _START + r"(sk-(?:ant|proj)-[\w-]{30,})"),
    ("a private key", ("PRIVATE KEY",), r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----([^-\"]*)"),
    # `$NAME`, `{name}`, `<name>` and `****` stand for a password; they are not one.
    ("a URL with a password", ("@",), r"://[^\s/:@\"']{0,200}:(?![$<{*])([^\s/\"]{1,500})@"),
)
_SECRET_WORD = r"(?:passw(?:or)?d|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|secret[_-]?key)"
_NOT_A_SECRET = r"(?i)true|false|none|null|yes|no|auto|\d{1,5}|[/$<\[{].*"
_VALUE = r"""("(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?|[^\s\[{][^\n]*)"""
_NAMED = rf"""name["']?\s*:\s*["']?[\w.-]{{0,80}}{_SECRET_WORD}["']?(?![\w.-])"""
_BLOCK = r"""[|>][+-]?((?:\n +[^\s:]+(?=\n|$))+)"""
_IN_CONTEXT = (
    rf"""(?i){_SECRET_WORD}["']?[ \t]*[:=][ \t]*{_VALUE}""",
    rf"""(?i){_SECRET_WORD}["']?[ \t]*:[ \t]*{_BLOCK}""",
    rf"""(?i)--[\w-]{{0,40}}{_SECRET_WORD} +(\S+)""",
    rf"""(?i){_NAMED}[\s,]*["']?value["']?\s*:\s*{_VALUE}""",
    rf"""(?i)value["']?\s*:\s*{_VALUE}[\s,]*["']?{_NAMED}""",
    r"""\b(?:data|stringData)["']?\s*:\s*\{([^}]*)""",
    r"(?m)^ *(?:data|stringData):\n( +.*)",
    r"(?m)^\s*([A-Za-z0-9+/]{60,}={0,2})$",
)


def known_shape(text: str) -> str | None:
    """What kind of credential `text` holds, if it holds one."""
    for description, hints, pattern in _SHAPES:
        for hint in hints:
            if hint in text and re.search(pattern, text):
                return description
    return None


def is_mask(value: str) -> bool:
    return value == "<redacted>" or (len(value) >= 4 and not value.strip("*"))


@lru_cache(maxsize=1024)
def _is_secret_name(name: str) -> bool:
    return re.search(f"(?i){_SECRET_WORD}$", name) is not None


def looks_secret(name: str, value: str) -> bool:
    """Whether a variable is named like a secret, and holds more than a switch, a path or a reference."""
    return bool(value and _is_secret_name(name) and not re.fullmatch(_NOT_A_SECRET, value))


def redact(text: str, *, by_name: bool = False) -> str:
    """Star out credentials, keeping every column. `by_name` also hides the values of secret-like keys."""
    for start, end in list(_secret_spans(text, by_name)):
        text = text[:start] + re.sub(r"[^\s\"']", "*", text[start:end]) + text[end:]
    return text


def _secret_spans(text: str, by_name: bool) -> Iterator[tuple[int, int]]:
    patterns = [pattern for _, hints, pattern in _SHAPES if any(hint in text for hint in hints)]
    if by_name and re.search(f"(?i){_SECRET_WORD}", text):
        patterns += _IN_CONTEXT
    for pattern in patterns:
        for match in re.finditer(pattern, text):
            yield match.span(1)
