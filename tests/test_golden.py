"""Each folder of golden/ holds `spec*`, optionally `flags`, and what they give under expected/."""

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from harness import ROOT, cli

CASES = sorted(path for path in (ROOT / "golden").iterdir() if path.is_dir())
every_case = pytest.mark.parametrize("case", CASES, ids=lambda path: path.name)


def plain_file(case, name, extension):
    class PlainFile(SingleFileSnapshotExtension):
        _write_mode = WriteMode.TEXT
        file_extension = extension

        @classmethod
        def dirname(cls, *, test_location):
            return str(case / "expected")

        @classmethod
        def get_snapshot_name(cls, *, test_location, index=0):
            return name

    return PlainFile


@every_case
def test_output_is_unchanged(case, snapshot, monkeypatch):
    monkeypatch.chdir(case)
    flags = (case / "flags").read_text().split() if (case / "flags").exists() else []
    result = cli("render", *(path.name for path in case.glob("spec*")), *flags)
    assert result.exit_code == (2 if case.name.startswith("errors") else 0)
    assert result.stdout == snapshot(extension_class=plain_file(case, "manifests", "yaml"))
    assert result.stderr == snapshot(extension_class=plain_file(case, "diagnostics", "txt"))


@every_case
def test_no_snapshot_is_unused(case):
    assert sorted(path.name for path in (case / "expected").iterdir()) == ["diagnostics.txt", "manifests.yaml"]


@every_case
def test_the_api_server_accepts_it(case, cluster):
    assert cluster.rejections((case / "expected" / "manifests.yaml").read_text()) == []


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("  runPolicy:\n    backoffLimit: 2", "  backoffLimit: 2", 'unknown field "spec.backoffLimit"'),
        ("- name: keys\n              mountPath", "- name: other\n              mountPath", "Not found"),
        ('nprocPerNode: "2"', "nprocPerNode: 2", "must be of type string"),
    ],
)
def test_the_api_server_check_fails_for_a_bad_manifest(old, new, complaint, cluster):
    good = (ROOT / "golden/kubeflow-export-kubeflow-v1/expected/manifests.yaml").read_text()
    assert complaint in " ".join(cluster.rejections(good.replace(old, new)))
