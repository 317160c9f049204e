"""Showing the logs of a run's pods, once or as they come."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import click

from mlmanifest.cli.console import BAD_INPUT
from mlmanifest.diagnostics import listing
from mlmanifest.kubectl.programs import Kubectl, say
from mlmanifest.kubectl.watching import Watcher

Run = dict[str, Any]
"""A run as `mlmanifest status JOB` gives it in JSON."""
Pod = dict[str, Any]
_SOON, _LATER = 2, 15
"""The seconds between two looks at a run while it changes, and while all its pods are at work."""


def chosen_run(runs: list[Run], word: str) -> Run:
    """Return the run of that name, or else the newest that the cluster has."""
    present = [run for run in runs if "pods" in run]
    if not present:
        raise click.ClickException(f"{runs[0]['name']} has no log: {runs[0]['message']}.")
    run = min(present, key=lambda run: (run["name"] != word, run["age"] or 0))
    if len(present) > 1 and run["name"] != word:
        say(f"{len(present)} runs fit {word}, and {run['name']} is the newest.")
    return run


class Wanted(NamedTuple):
    """The pods whose logs are asked for. In a service or an array, the rank is a pod's index."""

    rank: int | None = None
    service: str | None = None
    takes_all: bool = False

    def among(self, run: Run) -> list[Pod]:
        own = [pod for pod in run["pods"] if self.service in (None, pod["service"])]
        if self.takes_all:
            return own
        if self.service:
            return [pod for pod in own if pod["index"] == (self.rank or 0)][-1:]
        return [
            pod for pod in own if (pod["name"] == run["logPod"] if self.rank is None else pod["rank"] == self.rank)
        ][:1]


def chosen_pods(run: Run, wanted: Wanted) -> list[Pod]:
    if (pods := wanted.among(run)) or not run["pods"]:
        return pods
    if wanted.service:
        others = [_title(pod) for pod in run["pods"] if pod["service"]]
        why = f"It has: {listing(others)}" if others else "A service's pods go when the run ends, with their logs"
        raise click.ClickException(f"{run['name']} has no such pod of the service {wanted.service}. {why}.")
    ranks = ", ".join(str(pod["rank"]) for pod in run["pods"][:20] if pod["rank"] is not None)
    raise click.ClickException(f"{run['name']} has no pod of rank {wanted.rank}. It has these ranks: {ranks}.")


def _title(pod: Pod) -> str:
    if pod["service"]:
        return f"{pod['service']} {pod['index']}"
    return pod["name"] if pod["rank"] is None else f"rank {pod['rank']}"


def _arguments(pod: Pod, *flags: str) -> list[str]:
    return ["logs", f"--container={pod['container']}", *flags, "--", pod["name"]]


def print_logs(kubectl: Kubectl, run: Run, pods: list[Pod], *, is_labelled: bool) -> None:
    if not (pods := [pod for pod in pods if pod["hasLog"]]):
        raise click.ClickException(f"{run['name']} has no log: {run['message'] or 'its pods are gone'}.")
    if not is_labelled:
        is_first = run["rank"] is not None and pods[0]["rank"] == run["rank"]
        say(f"The log of {_title(pods[0])} of {run['name']}{', which failed first' if is_first else ''}:")
    if any(_stream(kubectl, run, pod, is_labelled=is_labelled).wait_for_end() for pod in pods):
        raise click.exceptions.Exit(BAD_INPUT)


class _Stream:
    """One `kubectl logs` at work."""

    def __init__(self, command: list[str], label: bytes) -> None:
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE if label else None)
        self._copying = ThreadPoolExecutor(1).submit(self._copy, label)

    def _copy(self, label: bytes) -> None:
        for line in self.process.stdout or ():
            sys.stdout.buffer.write(label + line.removesuffix(b"\n") + b"\n")
            sys.stdout.buffer.flush()

    def wait_for_end(self) -> int:
        self._copying.result()
        return self.process.wait()


def _stream(kubectl: Kubectl, run: Run, pod: Pod, *flags: str, is_labelled: bool) -> _Stream:
    command = kubectl.command(*_arguments(pod, *flags), namespace=run["namespace"])
    return _Stream(command, f"[{_title(pod)}] ".encode() if is_labelled else b"")


def follow(watcher: Watcher, run: Run, wanted: Wanted) -> Run:
    """Stream a run's log through all its attempts, say why it waits whenever that changes, and return it at its end."""
    streams: dict[tuple[str, str, int], _Stream] = {}
    told, takes_all = None, wanted.takes_all
    try:
        while True:
            is_over = run["state"] in ("finished", "failed")
            if not is_over and (why := (run["reason"], run["message"])) != told and run["message"]:
                say(f"{run['name']}: {run['message']}")
            told = why if not is_over else told
            for pod in (pod for pod in wanted.among(run) if pod["hasLog"]):  # one may not have been made yet
                if (key := (pod["uid"] or pod["name"], pod["container"], pod["restarts"])) not in streams:
                    if streams and not takes_all:
                        _finish(streams, patience=0 if not is_over else _SOON)
                        say(f"The log of {_title(pod)}, in {pod['name']}:")
                    streams[key] = _stream(watcher.kubectl, run, pod, "--follow", is_labelled=takes_all)
            if is_over:
                _finish(streams, patience=_LATER)
                return run
            _pause(streams, _LATER if run["readyPods"] == run["wantedPods"] else _SOON)
            watcher.fetch()
            if not (found := watcher.run_named(run["name"])):
                raise click.ClickException(f"{run['name']} has been stopped or deleted.")
            run = found
    finally:
        for stream in streams.values():
            stream.process.terminate()


def _pause(streams: dict[tuple[str, str, int], _Stream], seconds: float) -> None:
    """Wait that long, or until a stream that is open ends."""
    stream = next((stream for stream in streams.values() if stream.process.poll() is None), None)
    with suppress(subprocess.TimeoutExpired):
        stream.process.wait(seconds) if stream else time.sleep(_SOON)


def _finish(streams: dict[tuple[str, str, int], _Stream], patience: float) -> None:
    """Let the streams print the rest. One whose pod outlives the run, as a helper does, is ended."""
    for stream in streams.values():
        with suppress(subprocess.TimeoutExpired):
            stream.process.wait(patience)
        stream.process.terminate()
        stream.wait_for_end()
