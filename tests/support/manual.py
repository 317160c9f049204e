"""Following a page of the manual as its reader would.

A `yaml` or `python` block that starts with `# FILE` is saved as that file, and any other `python` block is run. In a
`console` block, each `$` line is run where the last one left off, and must print the lines after it. `...` stands for
anything: within a line, or, at a line's end, also for whole lines.
"""

import re
import shutil
import sys
from pathlib import Path

from harness import ROOT, save, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), *sorted((ROOT / "examples").rglob("*.md"))]
DAY = [page for page in PAGES if page.parent.name == "researchers"]
"""The pages of which each goes on where the last has ended."""
READINGS = [DAY, *([page] for page in PAGES if page not in DAY)]


def title(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def blocks(page):
    return re.findall(r"(?ms)^```(yaml|console|python)\n(.*?)^```", page.read_text())


def commands(text):
    return re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text)


def needs_a_cluster(page):
    texts = (text for language, text in blocks(page) if language == "console")
    return any("kubectl " in command for text in texts for command, _ in commands(text))


def follow(pages, folder, env=None):
    for page in pages:
        folder = _follow_one(page, folder, env)


def _follow_one(page, folder, env):
    for name in set(re.findall(r"\b(?:examples|golden)/[\w.-]+", "".join(text for _, text in blocks(page)))):
        (folder / name).parent.mkdir(exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    for language, text in blocks(page):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            content = text[named.end() :]
            assert not (ROOT / named[1]).exists() or (ROOT / named[1]).read_text() == content
            save(folder / named[1], content)
        elif language == "python":
            shell(sys.executable, "-c", text, cwd=folder)
        for command, expected in commands(text) if language == "console" else ():
            folder = _run(command, expected, folder, env)
    return folder


def _run(command, expected, folder, env):
    """The folder in which it ends."""
    script = f"exec 3>&2 2>&1; trap 'pwd >&3' EXIT; {command}"
    done = shell("sh", "-c", script, check=False, cwd=folder, env=env, timeout=600)
    pattern = re.escape(expected).replace(re.escape("...\n"), "(?s:.*)").replace(re.escape("..."), ".*")
    assert re.fullmatch(pattern, done.stdout), f"$ {command}\n{done.stdout}"
    assert done.returncode == (2 if " error MLM" in expected else 0), f"$ {command}\n{done.stdout}"
    return Path(done.stderr.strip())
