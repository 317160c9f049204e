"""The rules that recognise credentials, so that they reach neither Git nor a log."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mlmanifest.diagnostics.codes import Code

# In a file's own text, and in a URL, the end of an escape may come first.
_START = r"(?:\b|(?<=\\[0a-zNLP_])|(?<=\\x\w\w)|(?<=\\u\w{4})|(?<=%\w\w))"
# Names such as sk-learn-baseline start the same way, but have no long stretch that is not a word.
_SK_KEY = (
    r"sk-(?:(?:ant|proj|svcacct|admin|or-v1|lf)-[\w-]{30}|[^\W_]{32}|(?=[^\W\d_]{0,19}\d)[^\W_]{20}"
    r"|[\w-]{0,80}?(?=\w{0,23}\d)(?=\w{0,23}[a-z])(?=\w{0,23}[A-Z])[^\W_]{24})[\w-]*"
)
_USER = r""":\\?/\\?/(?!user(?:name)?:pass(?:word)?@)[^\s/:"'\[]{0,200}:"""
# `$NAME`, `{name}`, `<name>` and `****` stand for a password; they are not one, and nor is the tag before a digest.
_PASSWORD = r"""(?![$<{*]|%[s(])([^\s/"]{1,500})@(?!sha(?:256|512):)"""
# A password with a slash in it must be told from a port and a path, as in host:8443/repo.git@main.
_SLASHED = (
    r"""(?![$<{*]|%[s(]|(?:\d{0,5}|port|PORT)/|[^\s"@]{0,500}\.git@)([^\s"]{1,500})@(?!sha(?:256|512):)[\w.-]+[:/]"""
)
# What a template or a manual has in the place of a secret.
_STAND_IN = (
    r"(?i:[\w.-]{0,40}?(?:your|change_?-?me|replace|placeholder|dummy|example|todo|xxxx)[a-z_.-]*|\.\.\.|\?+)(?![\w.-])"
)
_NETRC = (
    r"\bmachine\s+(?=\S{1,200}\.|(?:\S{1,200}\s+){4}\S{0,200}\d)"  # unlike in prose, there is a dot or a digit
    rf"""\S{{1,200}}\s+login\s+\S{{1,200}}\s+password\s+(?![$<{{*%"'\\]|{_STAND_IN})([^\s"'\\]+)"""
)
# Each shape has literal hints, so that clean text is passed without running a pattern.
_SHAPES = (
    ("an AWS access key", ("AKIA", "ASIA"), _START + r"((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("a Hugging Face token", ("hf_",), _START + r"(hf_[A-Za-z0-9]{30,})"),
    ("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _START + r"(gh[pousr]_[A-Za-z0-9]{30,})"),
    ("a GitHub token", ("github_pat_",), _START + r"(github_pat_\w{30,})"),
    ("a GitLab token", ("glpat-",), _START + r"(glpat-[\w-]{20,})"),
    ("a Slack token", ("xox",), _START + r"(xox[abprs]-[\w-]{20,})"),
    ("an API key", ("sk-",), f"(?a)(?=sk-){_START}({_SK_KEY})"),
    (
        "a Weights & Biases key",
        ("wandb",),
        r"""wandb[\s"',.\\-]{1,40}login(?:.{1,20}?|(?:[\s"',\\-]|relogin){1,80})\b([0-9a-f]{40})\b""",
    ),
    (
        "a Kaggle key",
        ("username",),
        r"""username\\?": ?\\?"[\w.-]{1,80}\\?",\s{0,20}\\?"key\\?": ?\\?"([0-9a-f]{32})\b""",
    ),
    ("the password of a .netrc", ("machine",), _NETRC),
    ("a private key", ("PRIVATE KEY",), r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----(?![\"']\))([^-\"]*)"),
    ("a URL with a password", ("@",), _USER + _PASSWORD),
    ("a URL with a password", ("@",), r":(?<!ssh:)" + _USER[1:] + _SLASHED),
    ("a URL with a token", ("@",), r"https?://([A-Za-z0-9]{40,200})[:@](?:x-oauth-basic@|(?<=@))"),
)
_SECRET_WORD = (
    r"(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret|account|wandb|openai|kaggle)[_-]?key"
    r"|(?:db|mysql|redis|smtp|admin)[_-]?p(?:ass|wd))"
)
_SWITCH = r"true|false|none|null|yes|no|auto"
# The defaults of MinIO and of Azure's emulator are published, and are in many a test set-up.
_PUBLISHED = r"minio(?:admin|123)|Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1\S*"
_NAME_OF_ONE = r"(?-i:(?:[a-z]{2,8}[-_])?[A-Z_]*(?:TOKEN|KEY|PASSWORD|SECRET)[A-Z_]*)"
_NOT_A_SECRET = rf"(?i){_SWITCH}|{_PUBLISHED}|{_NAME_OF_ONE}|\d{{1,5}}|[/$<\[{{].*"

_NAME = rf"[\w.-]{{0,80}}?{_SECRET_WORD}"
_LITERAL = r"""["'\\]{0,8}(?P<value>[^\s"'\\;&|<>`]+)"""
_GAP = r"""[\s"',\\]{1,40}(?:- ["']?)?"""  # between two words of a command, also where it is a list
_CONTINUED = r"(?:(?:\\\r?\n|\\\\\\n)\s*)?+"  # a line of a script, also as YAML or JSON escapes it
_FALLBACK = rf"""(?i)\$\{{(?P<name>{_NAME}):?[-=]["']?(?P<value>[^\s"'}}]{{16,}})"""
_PROSE = r"(?:is|looks|and|has|holds|needs) "  # after a flag in a message
_SIGNED = r"(?i)[?&;](?P<name>sig|X-(?:Amz|Goog)-Signature)=(?P<value>[A-Z0-9][\w%+/=-]{19,})"
_NAME_HINTS = ("pass", "pwd", "secret", "token", "key")
_BY_NAME = (
    _FALLBACK,
    # NAME=value, --name=value, --name value, or a bearer token
    rf"""(?i)(?<![\w.(-])(?<!, )(?P<name>(?P<flag>--?)?{_NAME}|Authorization: Bearer(?= ))"""
    rf"""(?:=(?!=)|(?(flag)|(?<=Bearer))[ \t]+{_CONTINUED}(?![-#]|{_PROSE})){_LITERAL}""",
    # a JSON or YAML map, where a bare word may well be a script's variable
    rf"""(?i)[{{,]\s{{0,40}}["'\\]{{0,8}}(?P<name>{_NAME})["'\\]{{0,8}} ?: ?"""
    r"""(?:["'\\]{1,8}|(?=[a-z]{0,40}\d)(?=[a-z0-9]{16}))(?P<value>[^\s"'\\,}]+)""",
    rf"(?i)(?:-H|--header){_GAP}(?P<name>{_NAME}): ?{_LITERAL}",
    rf"(?i)\bconfig(?:ure)?{_GAP}set{_GAP}(?P<name>{_NAME}){_GAP}(?!-){_LITERAL}",
)
_TO_CURL = (
    rf"""\bcurl\b(?:(?!curl )[^|;]){{0,500}}?[\s"'](?P<name>-[fsSLkv]*[uU]|--(?:proxy-)?user)(?:{_GAP}|=)?"""
    rf"""(?:\{{[^\s}}]{{0,80}}\}}|[^\s:{{]){{0,200}}+:(?!//){_LITERAL}"""
)
_NOT_LITERAL = r"(?:\.\.?|~)/.*|\w+://.*|[\w./-]+\.(?:pem|key|json|txt|ya?ml)|[\w.]+[(\[].*|\*+|%s.*|FILE|VALUE|EMPTY"
# Switches, and the tokens of a tokenizer.
_OTHER_NAME = (
    r"(?i)(?:^|[._-])(?:(?:use|no|add|ask|with|skip|max|min|num|per)[_-]|pull.?secret|(?:[be]o[st]|pad|unk|mask|sep|cls"
    r"|start|stop|end|special|image|class|instance|placeholder|initializer|modifier|trigger|idempotency)[_-]?token)"
)
_SERVICE_VARIABLES = frozenset(
    ("WANDB_API_KEY", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "COMET_API_KEY")
)

# What follows is hidden from people though it is not sure enough to report. The last group is the secret.
_QUOTED = r"""\\?"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\n]|'')*+'?"""
_VALUE = rf"""({_QUOTED}|(?![\[{{]\s*(?:["']|[\w.-]+:\s|$))\S[^\n]*)"""
_COLON = r"""\\?["']?[ \t]*:(?:[ \t]*+(?!\n)|\s++(?!-\s|["']?[\w./-]+["']?:\s))"""
_NAMED = rf"""name["']?\s*:\s*["']?[\w.-]{{0,80}}{_SECRET_WORD}["']?(?![\w.-])"""
_KEY_LINE = r"""^(?P<indent> *+)(?P<dash>- )?["']?"""
_DEEPER_LINES = r"((?:\n+(?P=indent)(?(dash)  ) .*)+)"
_IN_CONTEXT = (
    rf"""(?im){_SECRET_WORD}(?:{_COLON}|["']?[ \t]*=[ \t]*){_VALUE}""",
    rf"""(?im){_KEY_LINE}[\w.-]{{0,80}}{_SECRET_WORD}["']?: +[^\s\[{{#].*{_DEEPER_LINES}""",
    rf"""(?i)-[\w.-]{{0,40}}{_SECRET_WORD}(?:\\?["']?(?:,\s*|\n *- +)| +{_CONTINUED})(?!["']?-)({_QUOTED}|\S+)""",
    rf"""(?im){_NAMED}(?: +#.*)?[\s,]*["']?value{_COLON}{_VALUE}""",
    rf"""(?im){_NAMED}\n{_KEY_LINE}value: .*{_DEEPER_LINES}""",
    rf"""(?i)value["']?\s*:\s*({_QUOTED}|[^\s\[{{][^\n]{{0,500}})[\s,]*["']?{_NAMED}""",
    r"(?m)^ *([A-Za-z0-9+/]{60,}={0,2})$",
)
_SECRET_DATA = (
    r"""\b(?:data|stringData)["']?\s*:\s*\{([^}]*)""",
    rf"(?m){_KEY_LINE}(?:data|stringData):{_DEEPER_LINES}",
)
_KEY = re.compile(r"""["']?(?:[\w.-]+["']?\s*[:=]\s*["']?)?""")
_ANY_PASSWORD = _USER + r"""(?!\$\{|\*+@|\d{1,5}/\S*\.git@)([^\s"]{1,500})@(?!sha(?:256|512):)"""


def known_shape(text: str) -> str | None:
    """Return what kind of credential `text` holds, or None if it has no known shape."""
    for description, hints, pattern in _SHAPES:
        for hint in hints:
            if hint in text and re.search(pattern, text):
                return description
    return None


def is_mask(value: str) -> bool:
    return value == "<redacted>" or (len(value) >= 4 and not value.strip("*"))


def has_secret_word(text: str) -> bool:
    """Return whether a text may name a secret. The pattern is slow, so it runs only around each of its hints."""
    lower = text.casefold()
    hints = (found.start() for hint in _NAME_HINTS if hint in lower for found in re.finditer(hint, lower))
    return "bearer" in lower or any(re.search(_SECRET_WORD, lower[max(at - 10, 0) : at + 10]) for at in hints)


def may_assign_secret(text: str) -> bool:
    """Return whether a text is worth giving to `assigned_secrets`, which takes far longer."""
    return "curl" in text or has_secret_word(text) or bool("://" in text and re.search(_SIGNED, text))


@lru_cache(maxsize=1024)
def _is_secret_name(name: str) -> bool:
    return re.search(f"(?i){_SECRET_WORD}$", name) is not None


def looks_secret(name: str, value: str) -> bool:
    """Return whether a variable is named like a secret, and holds more than a switch, a path or a reference.

    A signed address is one under any name.
    """
    is_named = value and _is_secret_name(name) and not re.fullmatch(_NOT_A_SECRET, value)
    is_named = is_named and not _names_a_secret(name, value)
    return bool(is_named or ("://" in value and re.search(_SIGNED, value)))


def is_credential(name: str, value: str) -> bool:
    """Return whether a variable or a key surely holds a credential, as it would if it stood in a command."""
    return _is_secret_name(name) and _is_literal(name, value) and _is_sure(name, value, is_name_enough=True)


def verdict_on(name: str, *, is_sure: bool) -> tuple[Code, str]:
    """Return the code and the message for a secret-like name that has a literal value."""
    if is_sure:
        return Code.CREDENTIAL, f"{name} is given a credential, which must not reach Git"
    return Code.SECRET_LIKE, f"{name} looks like a secret, and its value goes into Git"


def assigned_secrets(command: str, *, is_name_enough: bool = True) -> dict[str, bool]:
    """Return the secret-like variables and flags that get a literal value, and whether each is surely a credential.

    With `is_name_enough`, any value of a well-known service's variable is one.
    """
    found: dict[str, bool] = {}
    for match in _assignments(command):
        if match.re.pattern == _SIGNED:  # it may be published on purpose, as those of open data sets are
            found["the address's signature"] = False
        elif not _names_a_secret(name := match["name"], match["value"]):
            found[name] = found.get(name) or _is_sure(name, match["value"], is_name_enough=is_name_enough)
    return found


def _names_a_secret(name: str, value: str) -> bool:
    """Return whether a flag or a variable gives the name of a stored secret, as `--secret hub-token` does."""
    is_bare = name.lstrip("-").lower() == "secret" and re.fullmatch(r"[a-z]+(?:[-_./][a-z]+|[-_./][0-9]{1,3})*", value)
    is_of_store = re.search("(?i)(?:k8s|kube|tls|registry|existing)[_-]?secret$", name) and re.fullmatch(
        "[a-z0-9.-]+", value
    )
    return bool(is_bare or is_of_store)


def _is_literal(name: str, value: str) -> bool:
    is_other = any(re.fullmatch(pattern, value) for pattern in (_NOT_A_SECRET, _NOT_LITERAL))
    return bool(value) and not is_other and not re.search(_OTHER_NAME, name)


def _is_sure(name: str, value: str, *, is_name_enough: bool) -> bool:
    parts = re.findall("[A-Za-z0-9]{12,}", value) if len(value) >= 16 else ()
    is_generated = any(len(re.findall(r"\d+", part)) > 1 for part in parts)
    return is_generated or (is_name_enough and name in _SERVICE_VARIABLES and not re.fullmatch(_STAND_IN, value))


def _assignments(text: str) -> Iterator[re.Match[str]]:
    lower = text.lower()
    # These patterns are slow, so each runs only on a text that has its word.
    forms: list[str] = list(_BY_NAME) if has_secret_word(text) else []
    if "curl" in lower:
        forms.append(_TO_CURL)
    if "sig" in lower:
        forms.append(_SIGNED)
    for form in forms:
        yield from (match for match in re.finditer(form, text) if _is_literal(match["name"], match["value"]))


def redact(text: str, *, by_name: bool = False) -> str:
    """Star out credentials, keeping every column. `by_name` also hides the values of secret-like keys."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(_secret_spans(text, by_name)):
        if end > done:
            start = max(start, done)
            parts += text[done:start], re.sub(r"[^\s\"']", "*", text[start:end])
            done = end
    return "".join(parts) + text[done:]


def without_secret_at(message: str, text: str, offset: int) -> str:
    """Star out what `message` quotes, even in part, of the secret whose key or value is at `offset` in `text`."""
    for start, end in _secret_spans(text, True):
        # A value without quotes is hidden to the end of its line, which may hold other fields.
        secret = text[start:end] if text[start : start + 1] in "\"'" else re.split(r",?\s", text[start:end])[0]
        if start <= offset < start + len(secret) or (offset < start and _KEY.fullmatch(text, offset, start)):
            words = [
                word for word in re.findall(r"[^\W_]{3,}", secret) if not re.fullmatch(f"(?i){_SECRET_WORD}", word)
            ]
            quoted = (re.escape(word[:8]) + (r"[^\W_]*" if len(word) >= 8 else r"(?![^\W_])") for word in words)
            message = re.sub(rf"(?i)(?<![^\W_])(?:{'|'.join(quoted)})", "****", message) if words else message
    return message


@lru_cache(maxsize=64)  # a diagnostic asks three times about its surroundings, and many have the same message
def _secret_spans(text: str, by_name: bool) -> list[tuple[int, int]]:
    patterns = [pattern for _, hints, pattern in _SHAPES if any(hint in text for hint in hints)]
    if "@" in text:
        patterns.append(_ANY_PASSWORD)
    if by_name and has_secret_word(text):
        patterns += _IN_CONTEXT
        if re.search(r"""\bSecret\b|\bsecrets["']?\s*:""", text):
            patterns += _SECRET_DATA
    matches = (match for pattern in patterns for match in re.finditer(pattern, text))
    secrets = (match for match in matches if not re.fullmatch(f"(?i){_SWITCH}", match[match.re.groups]))
    return [match.span(match.re.groups) for match in secrets] + [match.span("value") for match in _assignments(text)]
