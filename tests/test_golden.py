"""Each folder of golden/ holds `spec*`, optionally `flags`, and what they give under expected/."""

from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from cases import every_golden_case
from harness import cli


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


@every_golden_case
def test_output_is_unchanged(case, snapshot, monkeypatch):
    monkeypatch.chdir(case)
    flags = (case / "flags").read_text().split() if (case / "flags").exists() else []
    result = cli("render", *(path.name for path in case.glob("spec*")), *flags)
    assert result.exit_code == (2 if case.name.startswith("errors") else 0)
    assert result.stdout == snapshot(extension_class=plain_file(case, "manifests", "yaml"))
    assert result.stderr == snapshot(extension_class=plain_file(case, "diagnostics", "txt"))


@every_golden_case
def test_no_snapshot_is_unused(case):
    assert sorted(path.name for path in (case / "expected").iterdir()) == ["diagnostics.txt", "manifests.yaml"]
