"""The init container that fills a git volume."""

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.expansion import env_from_secret, env_literal, literal
from mlmanifest.kube.names import dns_label
from mlmanifest.model.pod import VOLUME_GROUP
from mlmanifest.pipeline.read.git import GIT_IMAGE, checked_remote, secret_fix
from mlmanifest.pipeline.read.mlapp.scope import App
from mlmanifest.resources import template_text


def clone_container(name: str, volume: Map, revision: str | None, needed: list[str], app: App) -> Json:
    """`name` is that of the pod's volume. The clone fails unless it has the paths that are `needed`."""
    repo, report = volume["gitRepo"], app.context.report
    remote = checked_remote(repo["repository"], repo.where("repository"))
    values = {
        "REPOSITORY": remote.url,
        "REVISION": revision or repo.get("revision"),
        "DESTINATION": f"/git/{remote.repository_name}",
    }
    secret_keys: dict[str, str] = {}
    if remote.is_ssh:
        secret_keys = {"SSH_KEY": "ssh", "KNOWN_HOSTS": "known_hosts"}
    elif remote.has_password or repo.get("access_token") or repo.get("accountId"):
        values["GIT_USER"], secret_keys = repo.get("user_name") or remote.user or "git", {"GIT_TOKEN": "token"}
    elif repo.get("private_key"):
        report.add(
            Code.NO_EFFECT,
            repo.key_at("private_key"),
            "private_key needs an SSH address",
            "write the repository as git@host:path",
        )
    secret = app.object_name(f"{volume['name']}-git")
    if secret_keys:
        message = f"the clone reads its credentials from the Secret '{secret}'"
        report.add(Code.SECRET_NEEDED, volume.key_at("gitRepo"), message, secret_fix(secret, *secret_keys.values()))
    return {
        "name": dns_label(f"clone-{name}"),
        "image": GIT_IMAGE,
        "command": ["/bin/sh", "-c", literal(template_text("scripts/git_clone.sh")), "sh", *map(literal, needed)],
        "env": [env_literal(key, value) for key, value in values.items() if value]
        + [env_from_secret(variable, secret, key) for variable, key in secret_keys.items()],
        "volumeMounts": [{"name": name, "mountPath": "/git"}],
        # ssh refuses to run as a user that the image does not know.
        "securityContext": {"runAsUser": VOLUME_GROUP} if remote.is_ssh else None,
    }
