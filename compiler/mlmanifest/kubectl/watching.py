"""Asking the compiler how runs stand, with a dump that is fetched for each question."""

from collections.abc import Sequence
from typing import Any

from mlmanifest.kubectl.programs import Kubectl, compiler_report, run_compiler, say
from mlmanifest.project.status import fetching


class Watcher:
    """The runs of some namespaces. `flags` are those of `mlmanifest status` that say where their specs are."""

    def __init__(self, kubectl: Kubectl, flags: Sequence[str], namespace: str | None = None) -> None:
        self.kubectl = kubectl
        own = namespace or kubectl.namespace
        self._command = ["status", *flags, *([f"--namespace={own}"] if own else [])]
        needs = compiler_report(self._command, needs="dump")["dump"]
        self.namespaces = {own} if own else kubectl.namespaces_for(needs["namespaces"])
        self._needed = set(needs["resources"])
        self._resources = fetching.resources_for(fetching.WITH_PODS)  # a trial may be of a kind that no spec has
        self.dump = b""

    def fetch(self) -> None:
        self.dump, forbidden = self.kubectl.dump(self._resources, self.namespaces)
        self._resources = [name for name in self._resources if name not in forbidden]
        if missed := forbidden & self._needed:
            say(f"You may not list {', '.join(sorted(missed))} here, so a run or its cause may be missing.")

    def show(self, arguments: Sequence[str]) -> int:
        """Print the status, and return the compiler's exit status."""
        return run_compiler([*self._command, "--live=-", *arguments], self.dump)

    def runs(self, words: Sequence[str]) -> list[dict[str, Any]]:
        """Return the runs that answer to these names, with their pods."""
        found: list[dict[str, Any]] = compiler_report([*self._command, "--live=-", *words], self.dump, needs="runs")[
            "runs"
        ]
        return found
