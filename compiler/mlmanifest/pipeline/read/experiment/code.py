"""The git checkout that an Experiment's `code` asks for, which becomes its working directory."""

import re
from base64 import b64encode

from mlmanifest.diagnostics import Code, InputError, Position, Report
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.expansion import env_literal, literal
from mlmanifest.model import Pod, in_main
from mlmanifest.model.trial import LocalChanges
from mlmanifest.model.workload import FileMap
from mlmanifest.pipeline.read.git import checked_remote, cloning, require_scheme, secret_keys, with_checkout_trusted
from mlmanifest.resources import template_text

_VOLUME, CODE_FOLDER = "mlmanifest-code", "/code"
_CLONE, _DESTINATION = "clone", "/git/checkout"
_CHANGES, _PACK = "mlmanifest-changes", "changes.pack"


def with_code(pod: Pod, code: Map, report: Report) -> Pod:
    """Return the pod with an init container that clones the repository, and with the checkout as working directory."""
    at, secret = code.where("git"), code.get("secret", "")
    remote = checked_remote(code["git"], at)
    if remote.has_password:
        fix = "take it out, and name a Secret with the key token in code.secret"
        raise InputError(Code.CREDENTIAL, at, "this address holds a password, which must not reach Git", fix)
    require_scheme(remote, at)
    if remote.is_ssh and not secret:
        fix = f"set code.secret to a Secret with the keys {' and '.join(secret_keys(remote).values())}"
        raise InputError(Code.MISSING_FIELD, at, "a clone over SSH needs a key", fix)
    if not re.fullmatch("[0-9a-fA-F]{7,64}", revision := code.get("revision", "")):
        what = f"'{revision}'" if revision else "the default branch"
        message = f"{what} can move, so ranks and retries may see different code, and a push starts no new run"
        report.add(Code.REVISION_MOVES, code.where("revision"), message, "set revision to a commit")
    user = remote.login if secret and not remote.is_ssh else None
    values = {"REPOSITORY": remote.url, "REVISION": revision, "DESTINATION": _DESTINATION, "GIT_USER": user}
    values["SUBMODULES"] = None if code.get("submodules", True) else "no"
    patch = in_main(
        {
            "workingDir": CODE_FOLDER,
            "volumeMounts": [{"name": _VOLUME, "mountPath": CODE_FOLDER, "subPath": "checkout"}],
        },
        initContainers=[cloning(_CLONE, _VOLUME, values, secret)],
        volumes=[{"name": _VOLUME, "emptyDir": {}}],
    )
    of_secret = dict.fromkeys(secret_keys(remote), code.where("secret"))
    return with_checkout_trusted(pod.add(patch, at, of_secret), at)


def changes_map(changes: LocalChanges, name: str) -> FileMap:
    return FileMap(name, {}, {_PACK: b64encode(changes.pack).decode()})


def with_changes(pod: Pod, changes: LocalChanges, config_map: str, at: Position) -> Pod:
    """Return a pod that clones the commit under a trial's edits, and then puts those over it."""
    clone = next(item for item in pod.spec["initContainers"] if item["name"] == _CLONE)
    values = {"DESTINATION": _DESTINATION, "PACK": f"/changes/{_PACK}", "COMMIT": changes.commit}
    applying = clone | {
        "name": "changes",
        "command": ["/bin/sh", "-c", literal(template_text("scripts/git_changes.sh"))],
        "env": [env_literal(name, value) for name, value in values.items()],
        "volumeMounts": [*clone["volumeMounts"], {"name": _CHANGES, "mountPath": "/changes", "readOnly": True}],
    }
    containers = [{"name": _CLONE, "env": [env_literal("REVISION", changes.base)]}, applying]
    volumes = [{"name": _CHANGES, "configMap": {"name": config_map}}]
    return pod.add({"spec": {"initContainers": containers, "volumes": volumes}}, at)
