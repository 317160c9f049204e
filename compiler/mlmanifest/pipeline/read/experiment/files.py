"""The ConfigMap and the mounts that bring an Experiment's `files` into its pods."""

import json
import posixpath
import re
from base64 import b64encode
from codecs import BOM_UTF8
from hashlib import sha256
from typing import NamedTuple

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.diagnostics.file_secrets import NOT_TEXT, report_secrets_in_file
from mlmanifest.documents.data import Json
from mlmanifest.kube.names import short_hash
from mlmanifest.kube.size import ANNOTATION_BYTES, HEADROOM, json_bytes
from mlmanifest.model import Pod, in_main
from mlmanifest.model.workload import FileMap, Mounted

_MODE = 0o755  # of every file, since a checkout's own modes differ between machines
_SECRET_FIX = "keep it in a Secret, and give that to the run with `secrets` or `mounts`"


class _File(NamedTuple):
    key: str
    name: str
    text: str
    """The file's content, which is in base64 if the file is binary."""
    is_text: bool
    digest: str


class Files:
    def __init__(self, mounted: list[Mounted], report: Report) -> None:
        self.mounts = _outermost(mounted)
        self.files: dict[str, _File] = {}
        """The files to mount, keyed by their paths in the pod."""
        for mount in self.mounts:
            for inner, content in mount.files.items():
                path = _joined(mount.path, inner)
                self.files[path] = _file(path, mount.names[inner], content)
                report_secrets_in_file(mount.names[inner], content, _SECRET_FIX, report)
        sizes = {file.name: json_bytes({file.key: file.text}) for file in self.files.values()}
        total, most = json_bytes({file.key: file.text for file in self.files.values()}), ANNOTATION_BYTES - HEADROOM
        if total > most:
            largest = max(sizes, key=sizes.__getitem__)
            message = (
                f"the files take {total:,} bytes as JSON, of which {largest} takes {sizes[largest]:,}, "
                f"and a client-side apply leaves room for {most:,}"
            )
            fix = "name fewer files; put code in the image or in `code`, and data on a volume with `mounts`"
            raise InputError(
                Code.FILES_REFUSED, next(m.at for m in self.mounts if largest in m.names.values()), message, fix
            )

    @property
    def digests(self) -> dict[str, str]:
        return {path: file.digest for path, file in self.files.items()}

    @property
    def digest(self) -> str:
        return short_hash(json.dumps(self.digests, sort_keys=True), 8)

    def config_map(self, name: str) -> FileMap | None:
        files = sorted(self.files.values())
        texts, binaries = ({file.key: file.text for file in files if file.is_text is kind} for kind in (True, False))
        return FileMap(name, texts, binaries, {file.key: file.name for file in files}) if files else None

    def mounted_in(self, pod: Pod, name: str) -> Pod:
        for index, mount in enumerate(self.mounts):
            volume, single = f"mlmanifest-files-{index}", posixpath.basename(mount.path)
            items = [
                {"key": self.files[_joined(mount.path, inner)].key, "path": inner or single}
                for inner in sorted(mount.files)
            ]
            entry: Json = {"name": volume, "mountPath": mount.path, "readOnly": True}
            entry |= {"subPath": single} if "" in mount.files else {}
            source = {"name": name, "defaultMode": _MODE, "items": items}
            pod = pod.add(in_main({"volumeMounts": [entry]}, volumes=[{"name": volume, "configMap": source}]), mount.at)
        return pod


def _joined(path: str, inner: str) -> str:
    return f"{path}/{inner}" if inner else path


def _outermost(mounted: list[Mounted]) -> list[Mounted]:
    """Return the outermost mounts, each with the files of the mounts that lie within it.

    They must be joined, since nothing can be mounted onto a file that is not there.
    """
    result: list[Mounted] = []
    for mount in sorted(mounted, key=lambda mount: posixpath.normpath(mount.path).split("/")):
        path = posixpath.normpath(mount.path)
        if not path.startswith("/") or not path.strip("/"):
            fix = "write it as /path/in/the/pod: path/in/the/repository"
            raise InputError(Code.BAD_VALUE, mount.at, "a mount path starts with /, and is not the root", fix)
        if mount.path.endswith("/") and "" in mount.files:  # as cp would
            path = f"{path}/{posixpath.basename(mount.names[''])}"
        if not result or not f"{path}/".startswith(f"{result[-1].path}/"):
            result.append(Mounted(path, dict(mount.files), dict(mount.names), mount.at))
            continue
        outer = result[-1]
        for inner, content in mount.files.items():
            within = _joined(path, inner).removeprefix(outer.path).lstrip("/")
            if any(
                not one or f"{two}/".startswith(f"{one}/")
                for other in outer.files
                if other != within
                for one, two in ((other, within), (within, other))
            ):
                message = f"{_joined(path, inner)} would be both a file and a folder"
                raise InputError(Code.BAD_VALUE, mount.at, message, "mount one of them elsewhere")
            outer.files[within], outer.names[within] = content, mount.names[inner]
    return result


def _file(path: str, name: str, content: bytes) -> _File:
    """Return the ConfigMap entry for the file that is mounted at `path`.

    Text gets Unix line ends, so that every checkout gives the same run and the same manifest.
    """
    key = re.sub(r"[^A-Za-z0-9.-]", "_", path[1:])
    if key.replace("_", "/") != path[1:] or len(key) > 200 or key.startswith("."):
        key = f"{short_hash(path, 6)}_{key[-200:]}"  # else two paths could share it
    unix = content if b"\0" in content else content.replace(b"\r\n", b"\n")
    if b"\0" not in content and (script := unix.removeprefix(BOM_UTF8)).startswith(b"#!"):
        content = unix = script  # else the kernel would not know its interpreter
    text = content.decode("utf-8", "surrogateescape")
    if re.search(NOT_TEXT, text):
        return _File(key, name, b64encode(content).decode(), False, sha256(unix).hexdigest())
    return _File(key, name, unix.decode(), True, sha256(unix).hexdigest())
