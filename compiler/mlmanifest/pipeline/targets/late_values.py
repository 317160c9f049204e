"""Replacing the stand-ins in a pod, such as an array's index, with variables that the kubelet fills in."""

import re
from collections.abc import Callable

from mlmanifest.documents.data import FieldPath, Json, present, texts_in, with_texts_changed
from mlmanifest.kube.expansion import is_expanded, literal


def with_late_values(template: Json, pattern: str, value: Callable[[re.Match[str]], str], variable: Json) -> Json:
    """Return a pod template with `value` for each match of `pattern`, wherever the kubelet fills in variables.

    The values refer to `variable`, which each container that has one of them gets ahead of its own.
    """

    def filled(text: str, path: FieldPath) -> str:
        if not is_expanded(path):
            return text
        # A $ before it would now make an escape.
        return re.sub(pattern, lambda found: "$" * text.endswith("$", 0, found.start()) + value(found), text)

    def mount(entry: Json) -> Json:
        folder = entry.get("subPath", "")
        return (
            present(entry | {"subPath": None, "subPathExpr": literal(folder)}) if re.search(pattern, folder) else entry
        )

    def container(item: Json) -> Json:
        item = item | {"volumeMounts": list(map(mount, item["volumeMounts"]))} if "volumeMounts" in item else item
        if not any(re.search(pattern, text) for path, text in texts_in(item) if is_expanded(path)):
            return item
        result = with_texts_changed(item, filled)
        others = (entry for entry in result.get("env", ()) if entry.get("name") != variable["name"])
        return {**result, "env": [variable, *others]}

    spec = template["spec"]
    lists = {field: list(map(container, spec[field])) for field in ("initContainers", "containers") if field in spec}
    return template | {"spec": spec | lists}
