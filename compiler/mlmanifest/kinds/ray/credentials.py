"""The search for credentials in the parts of KubeRay's objects that are no pods."""

from collections.abc import Iterator
from contextlib import suppress

from mlmanifest.diagnostics import InputError, Source
from mlmanifest.documents.data import EACH, FieldPath, Json, dig, entries, paths_to
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.yaml_reader import read_yaml
from mlmanifest.kube.validation.secrets import secrets_in_command, secrets_in_variable


def secrets_of_ray_job(spec: Json, *, is_generated: bool) -> Iterator[Finding]:
    """Yield the credentials in a RayJob's entrypoint, start parameters and runtime env.

    A runtime env that we generated is left out, since it is judged earlier.
    """
    if entrypoint := spec.get("entrypoint"):
        yield from (found._replace(path=("entrypoint",)) for found in secrets_in_command({"args": [entrypoint]}))
    yield from (found.under("rayClusterSpec") for found in secrets_of_cluster(spec.get("rayClusterSpec")))
    with suppress(InputError):  # KubeRay's rules report that
        for node, _ in () if is_generated else read_yaml(Source("", spec.get("runtimeEnvYAML", "")), is_generated=True):
            yield from _secrets_among(("runtimeEnvYAML",), dig(node, "env_vars"))


def secrets_of_cluster(cluster: Json | None) -> Iterator[Finding]:
    """Yield the credentials in the start parameters of a Ray cluster's groups."""
    for group in [("headGroupSpec",), *paths_to(cluster, ("workerGroupSpecs", EACH))]:
        yield from _secrets_among((*group, "rayStartParams"), dig(cluster, *group, "rayStartParams"))


def _secrets_among(path: FieldPath, values: Json | None) -> Iterator[Finding]:
    for name, value in entries(values):
        if isinstance(value, str):
            yield from secrets_in_variable(path, str(name), value, "give the pods a variable from a Secret instead")
