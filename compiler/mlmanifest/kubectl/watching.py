"""Asking the compiler how runs stand, with a dump that is fetched for each question."""

from collections.abc import Sequence
from typing import Any

from mlmanifest.kubectl.programs import Kubectl, compiler_report, given_flags, run_compiler, say
from mlmanifest.project.status import fetching


class Watcher:
    """The runs of some namespaces. `flags` are those of `mlmanifest status` that say where their specs are."""

    def __init__(self, kubectl: Kubectl, flags: Sequence[str], namespace: str | None = None) -> None:
        self.kubectl = kubectl
        own = namespace or kubectl.namespace
        self._command = ["status", *flags, *given_flags(namespace=own)]
        needs = compiler_report(self._command, needs="dump")["dump"]
        self.namespaces = {own} if own else kubectl.namespaces_for(needs["namespaces"])
        self._needed = set(needs["resources"])
        self._resources = fetching.resources_for(fetching.WITH_PODS)  # a trial may be of a kind that no spec has
        self.dump = b""

    def fetch(self, *, with_quotas: bool = False) -> None:
        self.dump, forbidden = self.kubectl.dump(self._resources, self.namespaces)
        self.dump += self.kubectl.quota_dump(self.namespaces) if with_quotas else b""
        self._resources = [name for name in self._resources if name not in forbidden]
        if missed := forbidden & self._needed:
            say(f"You may not list {', '.join(sorted(missed))} here, so a run or its cause may be missing.")

    def show(self, arguments: Sequence[str]) -> int:
        """Print the status, and return the compiler's exit status."""
        return run_compiler([*self._command, "--live=-", *arguments], self.dump)

    def runs(self, word: str) -> list[dict[str, Any]]:
        """Return the runs that answer to a name, with their pods. If none does, fail as the compiler does."""
        return list(self._report(word, needs="runs")["runs"])

    def run_named(self, name: str) -> dict[str, Any] | None:
        """Return the run that has exactly this name, if the cluster still has it."""
        return next(
            (run for run in self._report(name, needs="dump")["runs"] if run["name"] == name and "pods" in run), None
        )

    def _report(self, word: str, needs: str) -> dict[str, Any]:
        return compiler_report([*self._command, "--live=-", word], self.dump, needs=needs)
