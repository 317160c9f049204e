"""Words that arrive otherwise than they were meant, failures that are hidden, and text that is no command at all."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import compiled, mlapp, require, role, shell
from launching import assert_mended, found, imported, submarine, task
from mlmanifest.shell.reading import Reading
from mlmanifest.shell.words import OPAQUE, Word

CANNOT_START, MISREAD, HIDDEN = "MLM701", "MLM702", "MLM706"
SPEC = """meta:
  name: a
  framework: PyTorch
  cmd: {}
environment: {{image: a}}
spec: {{Master: {{resources: gpu=1}}}}
"""


def argv(*words, **settings):
    return imported(*words, pods=1, gpus=1, **settings)


def line(text):
    return submarine(text, pods=1, gpus=1)


@pytest.mark.parametrize(
    ("wrong", "code", "advice", "right"),
    [
        (argv("--lr=1"), CANNOT_START, "args in place", argv(container={"args": ["--lr=1"]})),
        (line("--lr 1"), CANNOT_START, "program before", line("python a.py --lr 1")),
        (argv("python a.py"), CANNOT_START, "[sh, -c]", argv("sh", "-c", "python a.py")),
        (argv("A=1", "python", "a.py"), CANNOT_START, "[sh, -c]", argv("sh", "-c", "A=1 python a.py")),
        (argv("python", "a.py", "${RANK}"), MISREAD, "$(RANK)", argv("python", "a.py", "$(RANK)")),
        (argv("python", "a.py", "$HOME/a"), MISREAD, "[sh, -c]", argv("sh", "-c", "python a.py $HOME/a")),
        (argv("python", "a.py", "$(NODE_RANK)"), MISREAD, "$(RANK)", argv("python", "a.py", "$(RANK)")),
        (line(["python", "a.py", "$(RANK)"]), MISREAD, "one string", line("python a.py $(RANK)")),
        (argv("a", "&&", "b"), MISREAD, "[sh, -c]", argv("sh", "-c", "a && b")),
        (argv("python", "a.py", "--lr 1"), MISREAD, "--lr=VALUE", argv("python", "a.py", "--lr=1")),
        (argv("sh", "-c", "python", "a.py"), MISREAD, "join", argv("sh", "-c", "python a.py")),
        (argv("python", "a.py", "\\", "--lr=1"), MISREAD, "remove", argv("python", "a.py", "--lr=1")),
        (line("python a.py \\ --lr 1"), MISREAD, "join the lines", line("python a.py --lr 1")),
        (line("cd a && python a.py\\ --lr 1"), MISREAD, "join the lines", line("cd a && python a.py --lr 1")),
        (task("python a.py \\ \n --lr 1"), MISREAD, "delete the blank", task("python a.py \\\n --lr 1")),
        (line("python a.py \\\r\n--lr 1; true"), MISREAD, "join the lines", line("python a.py --lr 1")),
        (line("torchrun python a.py"), MISREAD, "remove python", line("torchrun a.py")),
        (line("set -e; torchrun \\\n# --a \\\npython a.py"), MISREAD, "comment", line("torchrun a.py")),
        (line("torchrun --node_rank $NODE_RANK a.py"), MISREAD, "$RANK", line("torchrun --node_rank $RANK a.py")),
        (line("python a.py\n--lr 1"), MISREAD, "with a backslash", line("python a.py \\\n--lr 1")),
    ],
)
def test_misread_words(wrong, code, advice, right):
    assert_mended(wrong, code, advice, right)
    assert compiled(wrong).ok == (code != CANNOT_START)


@pytest.mark.parametrize(
    "spec",
    [
        line("python a.py --template '$RANK' --sep ' ' --stop '&&' My\\ Data"),
        argv("python", "-c", "import os; os.system('echo $RANK')"),
        argv("python", "a.py", "--sep", "|", "--extra", "--lr 1", "${oc.env:HOME}", "^a$"),
        argv("mpirun", "bash", "-c", "a $RANK"),
        argv("sh", "-c", 'exec "$@"', "sh", "python", "a.py"),
        argv("/opt/my tools/run"),
        argv(container={"args": ["--rank=$RANK", "&&"]}),
    ],
)
def test_words_that_may_be_meant(spec):
    assert found(spec) == []


def test_services_and_init_containers_are_read_too():
    serving = role("web", command="a \\ \n --port 1", ports=[{"name": "http", "port": 80}])
    assert [item.code for item in found(mlapp(uix=[serving]))] == [MISREAD]
    first = {"initContainers": [{"name": "first", "image": "a", "command": ["--help"]}]}
    assert [item.code for item in found(argv("a", pod=first))] == [CANNOT_START]


# `work` fails and `more` succeeds, so that a real shell can judge each line.
HIDING = [
    ("work\necho done", "`set -e;`", "set -e; work\necho done"),
    ("work; more", "`set -e;`", "set -e; work; more"),
    ("(work; more) && true; true", "|| exit", "(work && more) && true || exit; true"),
    ("work 2>&1 | tee /dev/null", "`set -o pipefail;`", "set -o pipefail; work 2>&1 | tee /dev/null"),
    ("set -e; work | tee; exit $?", "`set -o pipefail;`", "set -o pipefail; set -e; work | tee; exit $?"),
    ("{ work; } | tee; more", "`set -eo pipefail;`", "set -eo pipefail; { work; } | tee; more"),
    ("set -e; work && more; echo done", "`|| exit`", "set -e; work && more || exit; echo done"),
    ("work || echo failed", "exit 1; }", "work || { echo failed; exit 1; }"),
    ("work || { echo failed; }", "exit 1; }", "work || { echo failed; exit 1; }"),
    ("work; code=$?; echo $code", "`set -e;`", "set -e; work; code=$?; echo $code"),
    ("work & wait $!; echo done", "`set -e;`", "set -e; work & wait $!; echo done"),
    ("work & wait", "wait PID", "work & wait $! || exit"),
]
COUNTING = [
    "cd /; export A=1; mkdir -p .; echo a | tee; work",
    "work && more",
    "set -euxo pipefail\nwork | tee\nmore",
    "work || exit 1; more",
    "work; code=$?; more; exit $code",
    "work | tee; exit ${PIPESTATUS[0]}",
    "if ! work; then exit 1; fi; more",
    "trap 'exit 1' ERR; work; more",
    "more & work",
]


def status_in_bash(script):
    require("bash")
    return shell("bash", "-c", f"work() {{ return 3; }}; more() {{ :; }}; {script}", check=False, input="").returncode


@pytest.mark.parametrize(("wrong", "advice", "right"), HIDING)
def test_a_hidden_failure_counts_after_the_fix(wrong, advice, right):
    for spec in (line, task, lambda text: argv("bash", "-c", text)):
        assert_mended(spec(wrong), HIDDEN, advice, spec(right))
    assert status_in_bash(wrong) == 0
    assert status_in_bash(right) != 0


@pytest.mark.parametrize("script", COUNTING)
def test_a_failure_that_counts_draws_nothing(script):
    assert found(line(script)) == []
    assert status_in_bash(script) != 0


@pytest.mark.parametrize(
    "script",
    ["nvidia-smi; pip install a; work", "work || true", "python -c 'print(1)'; exit 0"],
)
def test_a_status_that_is_not_wanted_draws_nothing(script):
    assert found(line(script)) == []


@pytest.mark.parametrize(
    ("wrong", "advice", "right"),
    [
        ("work; sleep infinity", "remove", "sleep infinity"),
        ("work > log & tail -f log", "remove", "work > log & tail --pid=$! -f log; wait $!"),
        ("set -e; tensorboard --logdir . & work; wait", "remove", "set -e; tensorboard --logdir . & work"),
    ],
)
def test_a_command_that_never_ends_needs_a_deadline(wrong, advice, right):
    assert_mended(line(wrong), "MLM707", advice, line(right))
    assert found(line(wrong) | {"x-mlmanifest": {"deadline": "1h"}}) == []


def test_the_fix_names_the_shell_that_it_is_for():
    assert "needs bash" in found(line("work | tee"))[0].fix
    assert "inner shell" in found(line("set -o pipefail; bash -c 'work | tee'"))[0].fix


def test_sh_is_not_told_to_set_pipefail():
    advice, fixed = "`bash -o pipefail -c`", ["bash", "-o", "pipefail", "-c", "work | tee"]
    assert_mended(argv("sh", "-c", "work | tee"), HIDDEN, advice, argv(*fixed))
    wrong, right = ({"entrypoint": text, "runtime_env": {}} for text in ("work | tee", shlex.join(fixed)))
    assert_mended(wrong, HIDDEN, advice, right)


def test_the_line_within_a_field_is_blamed():
    script = "|\n    set -e\n    # --nnodes\n    torchrun \\\n      --nnodes 3 a.py\n    work | tee"
    assert [(item.line, item.column) for item in found(SPEC.format(script))] == [(8, 7), (9, 5)]
    assert [item.line for item in found(SPEC.format(">-\n    python a.py \\\n    --lr 1"))] == [5]
    (item,) = found(mlapp(role(command="torchrun", args="--nnodes 3 a.py")))
    assert item.excerpt[item.caret :].startswith("--nnodes")


def test_no_message_repeats_a_value():
    specs = [
        argv("--password=SWORDFISH"),
        argv("python a.py --token SWORDFISH"),
        argv("python", "a.py", "--token SWORDFISH", "--password=a$SWORDFISH"),
        line("python a.py --token \\ SWORDFISH"),
        line("TOKEN=SWORDFISH work SWORDFISH | tee"),
    ]
    for diagnostics in map(found, specs):
        assert diagnostics
        assert not any("SWORDFISH" in item.message + item.fix for item in diagnostics)


@pytest.mark.parametrize(
    "piece", ["'", '"', "\\", "$(", '"$(', "(", "{ ", "if ", "env ", "bash -c ", "A=$A$A;", "a|", "<<a\n", "f() "]
)
def test_hostile_text_renders(piece):
    assert compiled(argv("bash", "-c", "A=1;" + piece * (100_000 // len(piece)))).ok


def test_shells_are_followed_only_so_deep():
    scripts = ["torchrun --nnodes 9 a.py"]
    for _ in range(8):
        scripts.append(f"bash -c {shlex.quote(scripts[-1])}")
    assert found(line(scripts[4]))
    assert found(line(scripts[8])) == []


PIECES = [*"'\"\\\n ;&|(){}<>#=$`!", *"if then fi for do done case in esac function env exec bash -c -m --".split()]  # noqa: SIM905
PIECES += [
    "torchrun ",
    "python ",
    "accelerate launch ",
    "axolotl train ",
    "--nnodes ",
    "export ",
    "set ",
    "A",
    "9",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join))
def test_any_script_renders(script):
    assert compiled(imported("bash", "-c", script)).ok


WORDS = ["a", " ", "'b c'", '"d e"', "\\ ", "\\\n", '"\\$\\a"', "$A/", '"$A"', "${A}", "''", "x#y", "\\'"]


@given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_words_are_split_as_a_real_shell_splits_them(text):
    script = f"A=' 1  2 '; printf '[%s]' first {text}"
    call = Reading([Word("sh"), Word("-c"), Word(script)], OPAQUE).calls[-1]
    assert "".join(f"[{word.text}]" for word in call.args[1:]) == shell("sh", "-c", script).stdout
