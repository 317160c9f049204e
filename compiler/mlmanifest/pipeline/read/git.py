"""What both formats need to know about a git address."""

import re
from typing import NamedTuple

from mlmanifest.diagnostics import Code, InputError, Position
from mlmanifest.kube.expansion import env_literal
from mlmanifest.model import Pod, in_main

GIT_IMAGE = "registry.k8s.io/git-sync/git-sync:v4.5.1"


class Remote(NamedTuple):
    url: str
    """Without credentials."""
    is_ssh: bool
    user: str | None
    has_password: bool

    @property
    def repository_name(self) -> str:
        return re.split("[/:]", self.url.rstrip("/"))[-1].removesuffix(".git") or "repository"


def parse_remote(url: str) -> Remote:
    """Job names hash the address that this gives, so it can never take more out of one."""
    url = url.strip()
    if match := re.fullmatch(r"(?i)(https?://)([^/:@]*)(:[^/]*)?@(.*)", url):
        scheme, user, password, rest = match.groups()
        if password:
            return Remote(scheme + rest, False, user, True)
    return Remote(url, bool(re.match(r"ssh://|[\w.-]+@[\w.-]+:", url)), None, False)


def checked_remote(url: str, at: Position) -> Remote:
    """Refuse an address in which a password, or its end, is left because of an `@` or a `/` that is not encoded."""
    remote = parse_remote(url)
    if match := re.fullmatch(r"(?is)https?://([^/]*)(?:/.*)?@[^/@]+/.*", remote.url):
        start = match[1]
        is_host = re.fullmatch(r"(?i)([^:]*@)?([\w.-]+\.([a-z]{2,}|\d+)|localhost|\[.*\])(:\d+)?", start)
        if not is_host and (remote.has_password or ":" in start):
            message = "this address holds a password that cannot be told from the rest, and must not reach Git"
            fix = "write it as https://USER:****@HOST/PATH, with %40 for an @ in USER, and use a Secret"
            raise InputError(Code.CREDENTIAL, at, message, fix)
    return remote


def secret_fix(secret: str, *keys: str) -> str:
    sources = " ".join(f"--from-file={key}=FILE" for key in keys)
    return f"kubectl create secret generic {secret} {sources}".rstrip()


def with_checkout_trusted(pod: Pod, at: Position) -> Pod:
    """The clone belongs to another user than the program's, and git refuses to work in such a folder."""
    if any(entry["name"] == "GIT_CONFIG_COUNT" for entry in pod.main.get("env", ())):
        return pod
    setting = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}
    return pod.add(in_main({"env": [env_literal(name, value) for name, value in setting.items()]}), at)
