"""What both formats need to know about a git address."""

import re
from typing import NamedTuple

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
    url = url.strip()
    if match := re.fullmatch(r"(?i)(https?://)([^/:@]*)(:[^/]*)?@(.*)", url):
        scheme, user, password, rest = match.groups()
        if password:
            return Remote(scheme + rest, False, user, True)
    return Remote(url, bool(re.match(r"ssh://|[\w.-]+@[\w.-]+:", url)), None, False)


def secret_fix(secret: str, *keys: str) -> str:
    sources = " ".join(f"--from-file={key}=FILE" for key in keys)
    return f"kubectl create secret generic {secret} {sources}".rstrip()
