"""The configuration that other tools need, and the files of a new project."""

import os
import textwrap

from jinja2 import Environment, StrictUndefined

from mlmanifest.diagnostics import Code, InputError, place_named, suggestion
from mlmanifest.kube import marks
from mlmanifest.kube.kinds import FRAMEWORK_OF_KIND
from mlmanifest.pipeline.load.discovery import PROJECT_FILE
from mlmanifest.project.kustomization import POD_PATHS, configuration
from mlmanifest.resources import template_text

INTEGRATIONS = {
    "argocd": {
        "plugin": "argocd_plugin.yaml",
        "sidecar": "argocd_sidecar.yaml",
        "dockerfile": "argocd.Dockerfile",
        "health": "argocd_health.yaml.j2",
        "application": "argocd_application.yaml.j2",
    },
    "flux": {"kustomization": "flux_kustomization.yaml.j2", "controller": "flux_controller.yaml"},
    "kustomize": {
        "function": "kustomize_function.yaml",
        "legacy": "kustomize_legacy.yaml",
        "configuration": "kustomize_configuration.yaml.j2",
    },
    "pre-commit": {"config": "pre_commit.yaml"},
}
_NEW_PROJECT = {
    PROJECT_FILE: "init/project.yaml",
    "clusters/main.yaml": "init/profile.yaml",
    "experiments/hello.yaml": "init/spec.yaml",
    ".pre-commit-config.yaml": "integrations/pre_commit.yaml",
}
# Group, version, kind, and the condition that means success.
_CONDITION_KINDS = [
    *(("kubeflow.org", "v1", kind, "Succeeded") for kind in FRAMEWORK_OF_KIND),
    ("trainer.kubeflow.org", "v1alpha1", "TrainJob", "Complete"),
    ("jobset.x-k8s.io", "v1alpha2", "JobSet", "Completed"),
]


def integration(name: str, part: str | None) -> str:
    """One part as it is, or all parts as one YAML stream."""
    parts = INTEGRATIONS[name]
    if part is None:
        texts = {part: _text(file) for part, file in parts.items()}
        return "".join(
            f"---\n# mlmanifest integration {name} {part}\n"
            + (text if ".yaml" in parts[part] else textwrap.indent(text, "# "))
            for part, text in texts.items()
        )
    if part not in parts:
        raise InputError(Code.USAGE, place_named("mlmanifest"), f"{name} has no part '{part}'", suggestion(part, parts))
    return _text(parts[part])


def _text(file: str) -> str:
    text = template_text(f"integrations/{file}")
    if not file.endswith(".j2"):
        return text
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(text).render(
        kinds=_CONDITION_KINDS, create_once=marks.FLUX_APPLY, configuration=configuration(POD_PATHS)
    )


def create_project(directory: str) -> dict[str, bool]:
    """Each file of a new project, and whether it was written. No file is overwritten."""
    if os.path.lexists(project := os.path.join(directory, PROJECT_FILE)):
        raise InputError(
            Code.FOREIGN_FILE, place_named(project), "there is a project here already", "edit this file instead"
        )
    written = {}
    # The project file comes last, so that an interrupted init can be run again.
    for file, template in reversed(_NEW_PROJECT.items()):
        path = os.path.normpath(os.path.join(directory, file))
        written[path] = not os.path.lexists(path)
        try:
            if written[path]:
                os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
                with open(f"{path}.partial", "w", encoding="utf-8", newline="\n") as new:
                    new.write(template_text(template))
                os.replace(f"{path}.partial", path)
        except OSError as error:
            raise InputError(
                Code.WRITE_FAILED, place_named(path), f"cannot write it: {error.strerror}", "check the directory"
            ) from None
    return written
