"""The two programs that the plugin runs: the user's kubectl, and the compiler."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import click

from mlmanifest.cli.console import BAD_INPUT
from mlmanifest.diagnostics.credentials import redact
from mlmanifest.diagnostics.printing import log_line
from mlmanifest.project.status.dump import SCOPE
from mlmanifest.quotas.objects import LISTED
from mlmanifest.schedulers.admission import WORKLOADS

_FORBIDDEN = r'cannot list resource "([^"]+)" in API group "([^"]*)"'


def say(text: str) -> None:
    """Tell the user something that is no part of a command's output."""
    click.echo("\n".join(map(log_line, redact(text).rstrip().split("\n"))), err=True)


def given_flags(**flags: str | None) -> list[str]:
    return [f"--{name}={value}" for name, value in flags.items() if value]


class KubectlError(click.ClickException):
    """An error of kubectl, in its own words."""


class Kubectl:
    """The user's kubectl, with their flags. Every call goes to the context that was current at the first."""

    def __init__(self, context: str | None, kubeconfig: str | None, namespace: str | None) -> None:
        self.namespace = namespace
        self.given = given_flags(context=context, kubeconfig=kubeconfig)
        """The flags with which the user chose the cluster."""
        self._flags = given_flags(kubeconfig=kubeconfig)
        path = '-o=jsonpath={.current-context}{"\\n"}{.contexts[0].context.namespace}'
        done = self.attempt("config", "view", "--minify", path, *given_flags(context=context))
        if done.returncode and (context or kubeconfig):
            raise KubectlError(_words_of(done))
        current, _, own = done.stdout.decode(errors="replace").partition("\n")
        self.context = context or current.strip()
        self.default_namespace = namespace or own.strip() or ("default" if self.context else "")
        self._flags += given_flags(context=self.context)

    def announce(self, namespaces: Iterable[str]) -> None:
        names = ", ".join(filter(None, sorted(namespaces)))
        say(f"Context: {self.context or 'that of this pod'}." + (f" Namespace: {names}." if names else ""))

    def command(self, *arguments: str, namespace: str = "") -> list[str]:
        return ["kubectl", *self._flags, *given_flags(namespace=namespace), *arguments]

    def attempt(self, *arguments: str, namespace: str = "", stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                self.command(*arguments, namespace=namespace), input=stdin, capture_output=True, check=False
            )
        except OSError as error:
            raise KubectlError(f"cannot run kubectl: {error.strerror}. Install it, and put it on the PATH.") from None

    def run(self, *arguments: str, namespace: str = "", stdin: bytes = b"") -> bytes:
        """Return what kubectl prints, or raise what it complains of."""
        if (done := self.attempt(*arguments, namespace=namespace, stdin=stdin)).returncode:
            raise KubectlError(_words_of(done))
        return done.stdout

    @cached_property
    def _served(self) -> set[str]:
        done = self.attempt("api-resources", "--verbs=list", "-o=name")
        if not done.stdout:  # it also fails if just one extension of the API is down
            raise KubectlError(_words_of(done))
        return set(done.stdout.decode(errors="replace").split())

    def served(self, resources: Iterable[str]) -> list[str]:
        """Return those of these resources that the cluster has. kubectl would list none if it lacked one."""
        return [name for name in resources if name in self._served]

    def listing(self, resources: Sequence[str], *flags: str, namespace: str = "") -> tuple[bytes, set[str]]:
        """Return the JSON of all that the user may list of these resources, and the resources that they may not."""
        if not (served := self.served(resources)):
            return b"", set()
        done = self.attempt("get", ",".join(served), *flags, "-o=json", namespace=namespace)
        errors = done.stderr.decode(errors="replace")
        forbidden = {f"{name}.{group}".rstrip(".") for name, group in re.findall(_FORBIDDEN, errors)}
        if done.returncode and (not forbidden or forbidden >= set(served) or not done.stdout):
            raise KubectlError(_words_of(done))
        return done.stdout, forbidden

    def dump(self, resources: Sequence[str], namespaces: Iterable[str]) -> tuple[bytes, set[str]]:
        """Return a dump of these namespaces that says its time and scope, and the resources that are forbidden."""
        parts, refused = [], set()
        for namespace in sorted(namespaces):
            listed, forbidden = self.listing(resources, namespace=namespace)
            metadata = {
                "name": "scope",
                "namespace": namespace,
                "creationTimestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            }
            scope = SCOPE | {"metadata": metadata, "resources": [name for name in resources if name not in forbidden]}
            parts += [json.dumps(scope).encode(), listed]
            refused |= forbidden
        return b"\n".join(parts), refused

    def quota_dump(self, namespaces: Iterable[str]) -> bytes:
        """Return all that the user may list of the queues and quotas, and of the Workloads that hold them."""
        own, shared = ([kind.resource for kind in LISTED if kind.is_namespaced is it] for it in (True, False))
        parts = [b""]
        with suppress(KubectlError):
            parts.append(self.dump([*own, WORKLOADS], namespaces)[0])
        for resources in (shared, [WORKLOADS]):
            with suppress(KubectlError):
                parts.append(self.listing(resources, "--all-namespaces")[0])
        return b"\n".join(parts)

    def namespaces_for(self, wanted: Iterable[str]) -> set[str]:
        """Return the namespaces to look in: that of -n, or else the wanted ones. An empty one is the context's."""
        names = {name or self.default_namespace for name in wanted}
        return names if names and not self.namespace else {self.default_namespace}


def _words_of(done: subprocess.CompletedProcess[bytes]) -> str:
    """Return kubectl's complaint, less the lines of its own log that repeat it."""
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    plain = [line for line in lines if not re.match(r"[IWE]\d{4} ", line)] or lines
    return "kubectl: " + ("\n".join(dict.fromkeys(plain)) or f"it ended with the status {done.returncode}")


def _compiler(arguments: Sequence[str]) -> list[str]:
    return [sys.executable, "-P", "-m", "mlmanifest", *arguments]  # -P keeps this folder's modules out


def run_compiler(arguments: Sequence[str], stdin: bytes = b"") -> int:
    """Let the compiler print for the user, and return its exit status."""
    return subprocess.run(_compiler(arguments), input=stdin, check=False).returncode


def compiler_output(arguments: Sequence[str]) -> bytes:
    """Return what the compiler prints, while its diagnostics go to the user. If it fails, so does the plugin."""
    done = subprocess.run(_compiler(arguments), stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise click.exceptions.Exit(done.returncode)
    return done.stdout


def compiler_report(arguments: Sequence[str], stdin: bytes = b"", *, needs: str) -> dict[str, Any]:
    """Return the compiler's report in JSON. If that lacks the key `needs`, show its errors, and fail as it does."""
    done = subprocess.run(_compiler([*arguments, "--format=json"]), input=stdin, capture_output=True, check=False)
    report: dict[str, Any] = json.loads(done.stdout or "{}")
    if not report.get(needs):
        raise click.exceptions.Exit(run_compiler(arguments, stdin) or BAD_INPUT)
    return report
