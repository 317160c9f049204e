"""The count of what a check has looked at, and the line that ends it."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from mlmanifest.diagnostics import counted, listing
from mlmanifest.pipeline.run import Compilation


class Reason(Enum):
    """A reason to pass a file over. Its value follows a number of files in the closing line."""

    NO_JOB = "with no job"
    NO_ACCELERATOR = "whose servers ask for no accelerator"
    HELM = "in Helm charts"
    KUSTOMIZE = "that kustomize merges into others"
    TEMPLATE = "of another template language"
    PROJECT = "in projects or directories of mlmanifest"
    UNREADABLE = "that could not be read"
    EXCLUDED = "excluded"


@dataclass
class Tally:
    """The numbers of jobs, servers and files that were checked, and the files that were not."""

    jobs: int = 0
    servers: int = 0
    in_part: int = 0
    """The number of those jobs and servers that another tool completes, so that only their own text was judged."""
    files: int = 0
    """The number of files in which something was checked."""
    passed_over: dict[Reason, list[str]] = field(default_factory=dict)

    @staticmethod
    def of_compilation(compilation: Compilation) -> "Tally":
        """Return the tally of specs that were compiled."""
        result = compilation.result
        servers = {item.file for item in compilation.objects if item.file.startswith("services/")}
        tally = Tally(len(compilation.runs), len(servers), files=len(compilation.with_workloads))
        for path in result.skipped:
            tally.pass_over(path, Reason.NO_JOB)
        return tally

    def pass_over(self, path: str, reason: Reason) -> None:
        self.passed_over.setdefault(reason, []).append(path)

    def add(self, other: "Tally") -> None:
        self.jobs, self.servers = self.jobs + other.jobs, self.servers + other.servers
        self.in_part, self.files = self.in_part + other.in_part, self.files + other.files
        for reason, paths in other.passed_over.items():
            self.passed_over.setdefault(reason, []).extend(paths)

    @property
    def line(self) -> str:
        """Return the sentences that end a check."""
        what = counted(self.jobs, "job") + (f" and {counted(self.servers, 'server')}" if self.servers else "")
        in_part = f", {self.in_part:,} only in part" if self.in_part else ""
        counts = {reason: len(self.passed_over[reason]) for reason in Reason if reason in self.passed_over}
        reasons = listing(f"{count:,} {reason.value}" for reason, count in counts.items())
        passed = f"{counted(sum(counts.values()), 'file')}: {reasons}" if counts else "no file"
        return f"Checked {what} in {counted(self.files, 'file')}{in_part}. Passed over {passed}."

    @property
    def data(self) -> dict[str, Any]:
        """Return the tally for a JSON report, with the paths that were passed over."""
        passed = {reason.name.lower().replace("_", "-"): sorted(paths) for reason, paths in self.passed_over.items()}
        counts = {"jobs": self.jobs, "servers": self.servers, "inPart": self.in_part, "files": self.files}
        return counts | {"passedOver": dict(sorted(passed.items()))}
