"""What the objects beside a job mean to its pods: the files that they mount, and the Services that lead to them."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Position, Source
from mlmanifest.documents.data import Json, dig, entries
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import CONFIG_MAP, SERVICE
from mlmanifest.model import Pod
from mlmanifest.model.workload import FileMap


class MountedText(NamedTuple):
    text: str
    at: Position


class Neighbours(NamedTuple):
    objects: Sequence[Map] = ()
    """The Kubernetes objects that were written beside the job. They are not conformed, and may have any shape."""
    files: FileMap | None = None
    """The job's own ConfigMap."""

    def within(self, namespace: str | None) -> "Neighbours":
        """Return the neighbours but those that name another namespace, which a job of this one cannot use."""
        own = (item for item in self.objects if dig(item, "metadata", "namespace") in (None, namespace))
        return self._replace(objects=list(own)) if namespace else self

    @property
    def services(self) -> list[Map]:
        return [item for item in self.objects if kind_of(item) is SERVICE]

    def mounted_in(self, container: Json, pod: Pod) -> dict[str, MountedText]:
        """Return the texts that a container mounts from these ConfigMaps, by their paths in it."""
        volumes = {volume.get("name"): volume.get("configMap") for volume in pod.spec.get("volumes", ())}
        found = {}
        for mount in container.get("volumeMounts", ()):
            source, part = volumes.get(mount.get("name")) or {}, mount.get("subPath") or "."
            texts = dict(self._texts_of(source.get("name")))
            items = [(item.get("key"), item.get("path", "")) for item in source.get("items", ())]
            for key, path in items or zip(texts, texts, strict=True):
                inner = posixpath.relpath(f"/{path}", f"/{part}")
                if key in texts and not inner.startswith(".."):
                    found[posixpath.normpath(posixpath.join(mount.get("mountPath", ""), inner))] = texts[key]
        return found

    def _texts_of(self, name: str | None) -> Iterator[tuple[str, MountedText]]:
        if (own := self.files) and own.name == name:
            for key, text in own.texts.items():
                yield key, MountedText(text, Position(Source(own.sources[key], text), 0))
        named = [
            it for it in self.objects if name and kind_of(it) is CONFIG_MAP and dig(it, "metadata", "name") == name
        ]
        for key, text in named[0].child("data").items() if len(named) == 1 else ():
            if isinstance(text, str):
                yield key, MountedText(text, named[0]["data"].where(key))

    def served_port(self, pod: Pod) -> int | None:
        """Return the port of a pod to which Services send their clients, if they all agree on one."""
        targets = (port.get("targetPort") or port.get("port") for port in self._ports_to(pod))
        ports = {port_number(str(target), pod.main) for target in targets}
        return ports.pop() if len(ports) == 1 else None

    def unknown_port_names(self, pod: Pod) -> Iterator[tuple[str, Position]]:
        """Yield each name by which a Service asks for a port that a pod does not have, with its position."""
        containers = (*pod.containers, *pod.spec.get("initContainers", ()))
        for port in self._ports_to(pod):
            name = str(port.get("targetPort"))
            is_name = "targetPort" in port and re.fullmatch("[a-z][-a-z0-9]*", name)
            if is_name and not any(port_number(name, container) for container in containers):
                yield name, port.where("targetPort")

    def _ports_to(self, pod: Pod) -> Iterator[Map]:
        """Yield the ports of the Services that pass clients on to a pod. A headless one only gives addresses."""
        labels = dig(pod.template, "metadata", "labels") or {}
        for spec in (service.child("spec") for service in self.services):
            selector = spec.child("selector")
            if selector and spec.get("clusterIP") != "None" and all(labels.get(it) == selector[it] for it in selector):
                yield from (port for _, port in entries(spec.get("ports")) if isinstance(port, Map))


def port_number(port: str, container: Json) -> int | None:
    """Return the number of a container's port that is given by its number or by its name."""
    named = (item.get("containerPort") for item in container.get("ports", ()) if item.get("name") == port)
    return int(port) if port.isascii() and port.isdigit() and len(port) < 6 else next(named, None)
