"""A team works on several branches, by seeded chance. A model that knows only the jobs' order says what may change."""

import json
import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest

import workflows
from harness import cli, commit, git, own, require, save
from marking import runs

VALUES = (1, 2)
BEFORE = {"s-prepare": [], "solo": [], "other": [], "best": [f"s-eval-n-{n}" for n in VALUES]}
BEFORE |= {f"s-train-n-{n}": ["s-prepare"] for n in VALUES} | {f"s-eval-n-{n}": [f"s-train-n-{n}"] for n in VALUES}
# Each word stands in one line of one file, with a version after it, and reaches the jobs that start so.
WORDS = {
    "prepare": ("specs/s.yaml", ("s-prepare",)),
    "train": ("specs/s.yaml", ("s-train",)),
    "eval": ("specs/s.yaml", ("s-eval",)),
    "best": ("specs/s.yaml", ("best",)),
    "solo": ("specs/solo.yaml", ("solo",)),
    "other": ("specs/other.yaml", ("other",)),
    "image": ("team.yaml", ("s-", "solo", "best")),
}
HEAD = "apiVersion: mlmanifest.dev/v1\nkind: Experiment\n"
# Entries are written above a spec's last key. The comments keep git from seeing a conflict with an edit.
TAIL = "#\n#\nretries: 1\ngrace: 1m\n"
SWEEP = f"""{HEAD}name: s
extends: ../team.yaml
sweep: {{n: {list(VALUES)}}}
steps:
  prepare:
    command: run prepare-v0
  train:
    after: [prepare]
    command: run train-v0 {{{{n}}}} {{{{steps.prepare.run}}}}
  eval:
    after: [train]
    command: run eval-v0 {{{{steps.train.run}}}}
{TAIL}---
{HEAD}name: best
extends: ../team.yaml
command: run best-v0
after: [{{job: eval, when: ended}}]
{TAIL}"""


def reach(jobs, through=BEFORE):
    """The jobs, and those after them by way of the jobs in `through`."""
    found = set(jobs)
    while more := {job for job in through if found.intersection(BEFORE[job])} - found:
        found |= more
    return found


class Team:
    def __init__(self, seed, clones):
        self.chance, self.clones = random.Random(seed), clones
        self.versions, self.seen = iter(range(1, 1000)), Counter()
        self.meant = {}
        """By commit: the jobs that it edited or ran again, with the steps after them, and the runs that it ended."""

    def play(self):
        git("switch", "-q", self.chance.choice(["main", "one", "two"]))
        moves = [self.edit, self.retire, self.cancel, self.rerun, self.merge, self.revert, self.in_a_shallow_clone]
        self.chance.choices(moves, [4, 3, 2, 4, 5, 2, 1])[0]()

    def land(self, move, old, *, renamed=(), ended=()):
        """Commit, once the plan has been seen to say what happened. Return the jobs whose runs started and died."""
        new = runs()
        result = cli("plan", "--base", "HEAD", "--format", "json")
        assert result.exit_code == 0, result.stdout
        changes = json.loads(result.stdout)["plans"][0]["changes"]
        said = [{row["name"] for row in changes if row["action"] == action} for action in ("start", "delete")]
        assert said == [set(new.values()) - set(old.values()), set(old.values()) - set(new.values())]
        if move in ("retire", "cancel", "rerun"):
            assert {row["cause"] for row in changes} <= {move, "stranded"}
        assert cli("check", "--strict").exit_code == 0
        git("add", "-A")
        git("commit", "-qm", move, "--allow-empty")
        self.meant[self.head()] = reach(renamed), set(ended)
        self.seen[move] += 1
        return {job for job in new if new[job] != old.get(job)}, {job for job in old if old[job] != new.get(job)}

    def head(self):
        return git("rev-parse", "HEAD").stdout.strip()

    def edit(self):
        word, old = self.chance.choice(list(WORDS)), runs()
        file, starts = WORDS[word]
        save(file, re.sub(rf"{word}-v\d+", f"{word}-v{next(self.versions)}", Path(file).read_text()))
        edited = {job for job in BEFORE if job.startswith(starts)}
        result, replaced = cli("render"), reach(edited & old.keys(), old)
        unstarted = {job for job in BEFORE.keys() - old.keys() if job in edited or replaced.intersection(BEFORE[job])}
        assert (result.exit_code, result.stderr.count("mlmanifest rerun")) == (0, int(bool(unstarted))), result.stderr
        assert self.land("edit", old, renamed=edited) == (replaced, replaced)

    def retire(self):
        self.end("retire", lambda job, old: {job})

    def cancel(self):
        self.end("cancel", lambda job, old: reach([job], old.keys() - {"best"}))

    def end(self, command, leaving):
        if old := runs():
            job = self.chance.choice(sorted(old))
            assert (result := cli(command, job, "--force")).exit_code == 0, result.stderr
            ended = leaving(job, old)
            assert self.land(command, old, ended=map(old.get, ended)) == (set(), ended)

    def rerun(self):
        job, old = self.chance.choice(sorted(BEFORE)), runs()
        if (result := cli("rerun", job)).exit_code:
            assert ("MLM629" in result.stderr, runs()) == (True, old), result.stderr
            assert set(BEFORE[job]) - old.keys()
        else:
            assert self.land("rerun", old, renamed=[job]) == (reach([job]), reach([job]) & old.keys())

    def merge(self):
        other = self.chance.choice(["main", "one", "two"])
        commits = git("rev-list", f"HEAD..{other}").stdout.split()
        renamed, ended = (set().union(*(self.meant[name][side] for name in commits)) for side in (0, 1))
        old = runs()
        if commits and not self.combined("merge", "--no-ff", other):
            git("branch", "--force", other)  # its author starts afresh
        elif commits:
            started, died = self.land("merge", old, renamed=renamed)
            assert started <= renamed
            assert died <= renamed | reach(job for job in old if old[job] in ended)

    def revert(self):
        commits = git("rev-list", "--no-merges", "--min-parents=1", "-3", "HEAD").stdout.split()
        old, undone = runs(), self.chance.choice(commits) if commits else None
        if undone and self.combined("revert", undone):
            renamed, ended = self.meant[undone]
            renamed = renamed | reach(name.rpartition("-")[0] for name in ended)
            assert set().union(*self.land("revert", old, renamed=renamed)) <= renamed

    def combined(self, command, *arguments):
        """Merge or revert, resolve the directory's conflicts carelessly, and render. False if that was given up."""
        git(command, "--no-commit", *arguments, check=False)
        conflicts = git("diff", "--name-only", "--diff-filter=U").stdout.split()
        deletes_files = self.chance.random() < 0.5
        for path in map(Path, conflicts):
            if path.parts[0] != "deploy":
                path.write_text(re.sub(r"(?m)^[<=>]{7}.*\n", "", path.read_text()))  # both sides stay
            elif deletes_files and path.parts[1] == "jobs":
                path.unlink()
        if (result := cli("render")).exit_code == 0:
            return True
        codes = re.findall(r"error (MLM\d+)", result.stderr)
        assert set(codes) <= {"MLM103", "MLM105", "MLM203", "MLM602", "MLM626"}, result.stderr
        self.seen.update(set(codes))
        git("reset", "-q", "--hard")
        git("clean", "-qfd")
        return False

    def in_a_shallow_clone(self):
        home, clone = Path.cwd(), self.clones.mktemp("clone")
        git("clone", "-q", "--depth=1", home.as_uri(), clone)
        os.chdir(clone)
        assert (cli("render").stderr, git("status", "--porcelain").stdout) == ("", "")
        self.chance.choice([self.edit, self.rerun, self.cancel])()
        os.chdir(home)
        git("pull", "-q", "--ff-only", clone)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEAM_SEEDS", "3"))))
def test_no_run_starts_or_dies_unless_someone_meant_it_and_the_plan_said_so(here, tmp_path_factory, seed):
    require("git")
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "profile": "profile.yaml", "dir": "deploy"}]})
    workflows.profile(here, target="batch")
    save("team.yaml", own("Defaults", image="example.com/image-v0:1"))
    save("specs/s.yaml", SWEEP)
    save("specs/solo.yaml", f"{HEAD}name: solo\nextends: ../team.yaml\ncommand: run solo-v0\n{TAIL}")
    save("specs/other.yaml", f"{HEAD}name: other\nimage: example.com/a:1\ncommand: run other-v0\n{TAIL}")
    assert cli("render").exit_code == 0
    git("init", "-qb", "main")
    commit()
    for branch in ("one", "two"):
        git("branch", branch)
    team = Team(seed, tmp_path_factory)
    for _ in range(40):
        team.play()
    assert {"edit", "rerun"} <= team.seen.keys()
