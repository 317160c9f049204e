"""What a checkout holds beyond the commit that a job clones, packed for a trial. The checkout stays as it is."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Position, Report, counted, some
from mlmanifest.diagnostics.file_secrets import report_secrets_in_file
from mlmanifest.documents.nodes import Map
from mlmanifest.model.trial import LocalChanges
from mlmanifest.pipeline.load.git import run_git

Git = Callable[..., bytes]
_OF_A_CREDENTIAL = (
    r"(?i)(^|/)(\.|(id_(rsa|dsa|ecdsa|ed25519)|kubeconfig)$)|\.(pem|key|p12|pfx|env)$"
    r"|(^|[/_.-])((api)?key|token|secrets?|passw(or)?ds?|cred(ential)?s?)(\.(txt|csv|json|ya?ml|toml|ini|cfg))?$"
)
"""The paths of the new files that stay behind whatever they hold: hidden ones, and those that are named like keys."""
# The commit must depend on nothing but the files.
_SIGNATURE = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "mlmanifest"), ("EMAIL", ""), ("DATE", "@946684800 +0000"))
}
_SUBMODULE = "160000"


def local_changes(code: Map, given: str | None, report: Report) -> LocalChanges | None:
    """Return what the user's checkout of `code` has beyond its revision, or None if it has nothing or there is none.

    `given` is the checkout's folder, if the user named one.
    """
    at = code.where("git")
    top = _checkout(code, given, report)
    if top is None:
        return None
    base = _base(top, code)
    with tempfile.TemporaryDirectory() as scratch:
        git = _writing_aside(top, scratch)
        new = _new_files(top, at, report)
        _check_size(top, [*new, *_names(git("diff", "--name-only", "-z", base, "--"))], at)
        git("add", "--update")
        git("update-index", "--add", "-z", "--stdin", stdin=b"".join(os.fsencode(name) + b"\0" for name in new))
        tree = git("write-tree").decode().strip()
        changed = _changed_files(git, top, base, tree, at, report)
        if not changed:
            return None
        commit = git("commit-tree", "--no-gpg-sign", "-p", base, "-m", "A trial's changes", tree).decode().strip()
        pack = git("pack-objects", "--stdout", "--revs", "--thin", "--threads=1", stdin=f"{commit}\n^{base}\n".encode())
    if len(pack) > limits.CHANGES_BYTES:
        raise _too_much(top, changed, f"{len(pack) >> 10:,} KiB even when they are packed", at)
    message = f"the trial gets {counted(len(changed), 'changed file')} of {os.path.relpath(top)}: {some(changed)}"
    report.add(Code.TRIAL_DIFFERS, at, message, "nothing to do")
    return LocalChanges(base, commit, pack)


def _checkout(code: Map, given: str | None, report: Report) -> str | None:
    """Return the top of the checkout: the given one, or the one around here or the spec if it is of that repository."""
    at = code.where("git")
    for folder in [given] if given else [".", os.path.dirname(at.source.name) or "."]:
        with suppress(InputError):
            top = os.fsdecode(run_git(folder, "rev-parse", "--show-toplevel")).removesuffix("\n")
            if given or _remotes(top, code) or (_is_commit(code) and _commit(top, [code["revision"]])):
                return top
    if given:
        raise InputError(Code.TRIAL_CODE, at, f"{given} is not a git checkout", "give --code the folder of your clone")
    message = "there is no checkout of this repository here, so the trial gets none of your uncommitted edits"
    report.add(Code.TRIAL_WITHOUT_EDITS, at, message, "run this in that checkout, or name it with --code DIR")
    return None


def _is_commit(code: Map) -> bool:
    return re.fullmatch("[0-9a-fA-F]{7,64}", code.get("revision", "")) is not None


def _remotes(top: str, code: Map) -> list[str]:
    """Return the names of the checkout's remotes that are the job's repository, over whichever protocol."""

    def place(url: str) -> str:
        return re.sub(r"^(\w+://)?([^/]*@)?|(\.git)?/*$", "", url).replace(":", "/").lower()

    lines = (line.split() for line in run_git(top, "remote", "-v").decode(errors="replace").splitlines())
    return [words[0] for words in lines if words[1:] and place(words[1]) == place(code["git"])]


def _commit(top: str, names: Iterable[str]) -> str | None:
    for name in names:
        with suppress(InputError):
            return run_git(top, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").decode().strip()
    return None


def _base(top: str, code: Map) -> str:
    """Return the commit that the pod is to clone. A branch is taken where the checkout last saw it on the server."""
    revision, remotes = code.get("revision", "HEAD"), _remotes(top, code) or ["origin"]
    names = [f"refs/remotes/{remote}/{revision}" for remote in remotes] + [f"refs/tags/{revision}"]
    if base := _commit(top, [revision] if _is_commit(code) else names):
        return base
    what = code.get("revision") or "the server's default branch"
    message = f"{os.path.relpath(top)} does not have {what}, so its edits cannot be told from it"
    raise InputError(Code.TRIAL_CODE, code.where("revision"), message, "run git fetch there, or set code.revision")


def _writing_aside(top: str, scratch: str) -> Git:
    """Return a way to run git in the checkout, with a copy of its index and with new objects kept in `scratch`."""
    index, objects = (
        os.path.join(top, os.fsdecode(run_git(top, "rev-parse", "--git-path", name)).removesuffix("\n"))
        for name in ("index", "objects")
    )
    with suppress(FileNotFoundError):
        shutil.copy2(index, scratch)
    os.mkdir(own := os.path.join(scratch, "objects"))
    places = {"GIT_INDEX_FILE": os.path.join(scratch, "index"), "GIT_OBJECT_DIRECTORY": own}
    places["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = '"' + re.sub(r'(["\\])', r"\\\1", objects) + '"'

    def git(*arguments: str, stdin: bytes = b"") -> bytes:
        return run_git(top, "-c", "core.splitIndex=false", *arguments, stdin=stdin, **places, **_SIGNATURE)

    return git


def _names(listed: bytes) -> list[str]:
    return os.fsdecode(listed).split("\0")[:-1]


def _new_files(top: str, at: Position, report: Report) -> list[str]:
    """Return the files that git neither tracks nor ignores, less those that may be credentials and other checkouts."""
    names = _names(run_git(top, "ls-files", "-z", "--others", "--exclude-standard"))
    if kept := {name for name in names if name.endswith("/") or re.search(_OF_A_CREDENTIAL, name)}:
        message = f"these new files are hidden, named like keys, or checkouts, and stay behind: {some(kept)}"
        report.add(Code.TRIAL_DIFFERS, at, message, "if the trial needs one, git add it")
    return [name for name in names if name not in kept]


def _sizes(top: str, names: list[str]) -> dict[str, int]:
    paths = {name: Path(top, name) for name in names}
    return {name: path.lstat().st_size if os.path.lexists(path) else 0 for name, path in paths.items()}


def _check_size(top: str, names: list[str], at: Position) -> None:
    """Refuse what cannot fit before any of it is read. A folder of checkpoints would take minutes."""
    if (total := sum(_sizes(top, names).values())) > limits.CHANGED_FILES_BYTES or len(names) > limits.CHANGED_FILES:
        raise _too_much(top, names, f"{total >> 10:,} KiB in {counted(len(names), 'file')}", at)


def _too_much(top: str, names: list[str], amount: str, at: Position) -> InputError:
    sizes = _sizes(top, names)
    largest, most = max(sizes, key=sizes.__getitem__), limits.CHANGES_BYTES >> 10
    message = f"the changes take {amount}, and a trial has room for {most}; the largest is {largest}"
    fix = "have git ignore data and output; or push your branch, and pass --set code.revision=COMMIT"
    return InputError(Code.TRIAL_CODE, at, message, fix)


def _changed_files(git: Git, top: str, base: str, tree: str, at: Position, report: Report) -> list[str]:
    """Return the files in which a tree differs from the base, and report the credentials in their new lines."""
    rows = _names(git("diff-tree", "-r", "-z", "--no-renames", base, tree))
    changed, submodules = [], set(re.findall(r"(?m)^1 .. S\S+(?: \S+){5} (.*)", _status(top)))
    for fields, name in zip(rows[::2], rows[1::2], strict=True):
        old_mode, mode, old, new, _ = fields.removeprefix(":").split()
        if _SUBMODULE in (old_mode, mode):
            submodules.add(name)
            continue
        changed.append(name)
        before, after = (git("cat-file", "blob", blob) if blob.strip("0") else b"" for blob in (old, new))
        known = set(before.split(b"\n"))
        added = b"\n".join(b"" if line in known else line for line in after.split(b"\n"))
        fix = "have git ignore the file, or give the job a Secret with `secrets`"
        report_secrets_in_file(os.path.relpath(os.path.join(top, name)), added, fix, report)
    if submodules:
        message = f"the trial gets these submodules as the revision has them, without your edits: {some(submodules)}"
        report.add(Code.TRIAL_WITHOUT_EDITS, at, message, "commit and push them, and set code.revision")
    return changed


def _status(top: str) -> str:
    return run_git(top, "--no-optional-locks", "status", "--porcelain=2", "--untracked-files=no").decode(
        errors="replace"
    )
