"""The checks of a container's command that need no launcher: its text, its variables, its downloads and its status."""

import posixpath
from collections.abc import Iterable, Iterator
from itertools import islice

from mlmanifest.diagnostics import Report
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.demand import containers_in
from mlmanifest.launchers import download_findings, text_findings
from mlmanifest.launchers.downloads import Volume
from mlmanifest.launchers.failures import hidden_failures
from mlmanifest.launchers.interfaces import interface_findings
from mlmanifest.launchers.other_systems import pasted, ranks_by_default
from mlmanifest.model import Pod
from mlmanifest.pipeline.verify.commands import Command, command_of, environment_of
from mlmanifest.pipeline.verify.neighbours import Neighbours
from mlmanifest.shell.reading import Block

_MOST_FINDINGS = 10
"""The most findings that one check reports for one command."""
_LASTING = ("persistentVolumeClaim", "nfs", "hostPath")


def main_command(
    pod: Pod, given: dict[str, str], neighbours: Neighbours, report: Report, *, has_peers: bool = False
) -> Command | None:
    """Check every container's command by itself, and return the main one's if it means what it seems to.

    `given` are the variables that the operator or the target adds.
    """
    main = None
    for (field, index), container in containers_in(pod.spec):
        command = command_of(pod, str(field), int(index), given if field == "containers" else {}, neighbours)
        if command and is_read_as_meant(command, report, str(container.get("image"))):
            report_in(command, download_findings(command.reading, list(_volumes_of(container, pod, command))), report)
            report_in(command, ranks_by_default(command.reading, command.env) if has_peers else (), report)
            main = command if container is pod.main else main
    return main


def is_read_as_meant(command: Command, report: Report, image: str = "") -> bool:
    """Report the words that the program will not get as they were meant, and return whether there are none."""
    if not command.is_whole:
        return True
    reading = command.reading
    findings = [*pasted(reading, command.env, image), *text_findings(reading, command.form, command.written)]
    report_in(command, findings, report)
    return not findings


def report_hidden_failures(command: Command, report: Report) -> None:
    if isinstance(root := command.reading.root, Block):
        report_in(command, hidden_failures(root, may_lack_bash=command.reading.may_lack_bash), report)


def report_interfaces(pod: Pod, command: Command | None, report: Report, *, has_peers: bool) -> None:
    """Report the network interfaces that the main container's variables choose wrongly, as its command leaves them."""
    calls = command.reading.calls if command and command.is_whole else []
    env = calls[-1].env if calls else environment_of(pod.main, {})
    for finding in interface_findings(env, has_peers=has_peers, is_on_host=bool(pod.spec.get("hostNetwork"))):
        at = command.position(finding) if command else pod.blame((*pod.main_path, *finding.path))
        report.add(finding.code, at, finding.message, finding.fix)


def report_in(command: Command, findings: Iterable[Finding], report: Report) -> None:
    """Report findings about a command, each at its word."""
    for finding in islice(findings, _MOST_FINDINGS):
        report.add(finding.code, command.position(finding), finding.message, finding.fix)


def _volumes_of(container: Json, pod: Pod, command: Command) -> Iterator[Volume]:
    """Yield a container's mounts. A spare one is lasting and writable, and the command and variables never name it."""
    by_name = {volume.get("name"): volume for volume in pod.spec.get("volumes", ())}
    words = (*command.reading.words, *command.reading.scripts, *command.env.inherited.values())
    for mount in container.get("volumeMounts", ()):
        path, volume = posixpath.normpath(mount.get("mountPath") or "/"), by_name.get(mount.get("name"), {})
        source = next(filter(None, map(volume.get, _LASTING)), None)
        is_writable = source and not (mount.get("readOnly") or dig(source, "readOnly"))
        is_of_system = path.startswith(("/dev", "/sys", "/usr", "/etc", "/run", "/var", "/opt"))
        yield Volume(path, bool(is_writable) and not is_of_system and all(path not in word.text for word in words))
