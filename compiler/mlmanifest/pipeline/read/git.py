"""What both formats need to know about a git address."""

import re
from typing import NamedTuple

from mlmanifest.diagnostics import Position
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
    url = url.strip()
    if match := re.fullmatch(r"(?i)(https?://)([^/:@]*)(:[^/]*)?@(.*)", url):
        scheme, user, password, rest = match.groups()
        if password:
            return Remote(scheme + rest, False, user, True)
    return Remote(url, bool(re.match(r"ssh://|[\w.-]+@[\w.-]+:", url)), None, False)


def secret_fix(secret: str, *keys: str) -> str:
    sources = " ".join(f"--from-file={key}=FILE" for key in keys)
    return f"kubectl create secret generic {secret} {sources}".rstrip()


def with_checkout_trusted(pod: Pod, at: Position) -> Pod:
    """The clone belongs to another user than the program's, and git refuses to work in such a folder."""
    if any(entry["name"] == "GIT_CONFIG_COUNT" for entry in pod.main.get("env", ())):
        return pod
    setting = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}
    return pod.add(in_main({"env": [env_literal(name, value) for name, value in setting.items()]}), at)
