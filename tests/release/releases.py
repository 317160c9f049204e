"""What users of each release have, and can count on.

0.1.0/ was made by commit 11255cf, and 0.2.0/ by commit ca274b6. Neither is ever regenerated. If a test of them fails,
an upgrade would run someone's jobs again or break their scripts: mend the code. A later release gets its own folder.

- project/ is a repository as that commit rendered it, for each target.
- names.tsv has the names that it gave to specs, under various options.
- interface.yaml lists what it offered.
- mistaken/ has projects whose output was wrong, and which an upgrade must not mend in silence.

Releases may add to all this, and may improve the fields of a manifest, so no output is compared as text.
"""

import shutil
from pathlib import Path

import mlmanifest
from harness import load

FOLDERS = {version: Path(__file__).with_name(version) for version in ("0.1.0", "0.2.0")}
JOBS = ("Job", "JobSet", "Workflow")
"""The endings of the kinds that start work."""


def copy_project(version, to, project="project"):
    shutil.copytree(FOLDERS[version] / project, to, dirs_exist_ok=True)


def interface_of(version):
    (interface,) = load((FOLDERS[version] / "interface.yaml").read_text(encoding="utf-8"))
    return interface


def released_names(version):
    """Return the names that a release gave, by spec and then by the JSON of the options."""
    table = {}
    for line in (FOLDERS[version] / "names.tsv").read_text(encoding="utf-8").splitlines()[1:]:
        spec, options, names = line.split("\t")
        table.setdefault(spec, {})[options] = names.split()
    return table


def names_given(path, **settings):
    """Return the names of the runs and services that today's code makes; or, if there are errors, those."""
    result = mlmanifest.render(path, **settings)
    if not result.ok:
        return result.diagnostics
    named = (item for item in result.manifests if item.kind.endswith((*JOBS, "Deployment")))
    return sorted({item.data["metadata"].get("labels", {}).get("mlmanifest.dev/run", item.name) for item in named})
