"""The check for a model that is downloaded to the container's own disk, while a volume for it stands unused."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Code
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import Setting, flags_anywhere, variable
from mlmanifest.launchers.site import finding_at
from mlmanifest.shell.programs import Call
from mlmanifest.shell.tokens import UNKNOWN

_ON_THE_HUB = re.compile(r"\w[\w.-]*/[\w.-]+")
_CACHES = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME", "HOME")
"""The variables that decide where Hugging Face's library downloads to, the strongest first."""
_MAY_HOLD_A_HOME = re.compile(r"/(root|home)(/.*)?|.*(\.cache|huggingface).*")


class Download(NamedTuple):
    model: Setting
    folder: Setting | None
    """The flag that says where the model goes, if one does."""
    default_folder: str | None = None


class Volume(NamedTuple):
    path: str
    is_spare: bool
    """Whether it outlives the pod and can be written, and nothing in the container names it."""


def download_by(call: Call) -> Download | None:
    """Return what a call of Hugging Face's own command downloads, if it is one."""
    if call.program not in ("hf", "huggingface-cli") or len(call.args) < 2 or call.args[0].text != "download":
        return None
    flags, model = flags_anywhere(call.args[1:], {}), call.args[1]
    folder = flags.settings.get("local-dir") or flags.settings.get("cache-dir")
    return Download(Setting("", model.text, model), folder) if flags.is_whole else None


def check(call: Call, download: Download, volumes: Sequence[Volume]) -> Iterator[Finding]:
    """Yield a finding if a model is downloaded to the container's own disk while a lasting volume stays unused."""
    spare = next((volume.path for volume in volumes if volume.is_spare), None)
    chosen = download.folder or next(filter(None, (variable(call.env, name) for name in _CACHES)), None)
    is_sure = call.env.lacks("HF_HUB_OFFLINE") and _ON_THE_HUB.fullmatch(download.model.text)
    if not (spare and is_sure) or (chosen and UNKNOWN in call.path_of(chosen.text)):
        return
    if folder := call.path_of(chosen.text) if chosen else download.default_folder:
        is_kept = any(f"{folder}/".startswith(f"{it.path}/") or it.path.startswith(f"{folder}/") for it in volumes)
    else:
        is_kept = any(_MAY_HOLD_A_HOME.fullmatch(volume.path) for volume in volumes)
    if not is_kept:
        doubt = "" if folder else "unless the image sets HF_HOME, "
        message = f"{doubt}the model is downloaded to the container's own disk at each start, and {spare} stays unused"
        name = chosen.name if chosen and chosen.name != "HOME" else "the variable HF_HOME"
        yield finding_at(
            Code.DOWNLOAD_OFF_VOLUME, (chosen or download.model).word, message, f"set {name} to {spare}/hf"
        )
