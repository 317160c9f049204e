"""The check for what was pasted from a script for Slurm, SkyPilot or their like. In a pod it is empty, or absent."""

import re
from collections.abc import Iterator

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.site import finding_at
from mlmanifest.shell.reading import Reading
from mlmanifest.shell.words import Environment, Word

_SYSTEMS = {
    "Slurm": r"SLURMD?_\w+",
    "SkyPilot": r"SKYPILOT_\w+",
    "PBS": r"PBS_\w+",
    "LSF": r"LSB_\w+",
    "SageMaker": r"SM_(?:HOSTS|CURRENT_HOST|NUM_GPUS|MASTER_ADDR|MODEL_DIR|CHANNEL_\w+)",
    "AWS Batch": r"AWS_BATCH_JOB_\w+",
}
_RANK = r"(NODE_?RANK|NODEID|PROCID|NODE_INDEX)$"
# What such a variable tells, by the end of its name, and the variables of a pod that may tell the same.
_MEANINGS = (
    (r"(NODELIST|NODE_IPS|NODEFILE|HOSTS|_ADDR|IPADDR|IPV4_ADDRESS)$", "the first pod's address", ("MASTER_ADDR",)),
    (r"ARRAY_(TASK_ID|INDEX)$|ARRAYID$|JOBINDEX$", "the task's index", ()),
    (_RANK, "the pod's rank", ("NODE_RANK", "PET_NODE_RANK")),
    (r"(NNODES|NUM_NODES)$", "the number of pods", ("NNODES", "PET_NNODES")),
    (r"GPUS(_PER_NODE|_ON_NODE)?$|NTASKS_PER_NODE$", "a pod's processes", ("NPROC_PER_NODE", "PET_NPROC_PER_NODE")),
    (r"LOCALID$", "a process's GPU", ()),
    (r"JOB_?ID$|TASK_ID$|JOB_NAME$", "the run's name", ()),
)
_IN_OUR_WORDS = {
    "the task's index": advice(
        "write {{index}}, with the key array; it counts from 0",
        by_hand="write $JOB_COMPLETION_INDEX in an Indexed Job; it counts from 0",
    ),
    "a process's GPU": "read LOCAL_RANK in the program, which torchrun sets",
    "the run's name": advice("write {{run.name}} in an Experiment, or the name itself", by_hand="write the job's name"),
}
_PROGRAMS = {
    "srun": "remove srun and its flags: the command already runs once in each pod",
    "scontrol": "remove this line: the first pod's address is all that a launcher needs",
    "sbatch": "make that script a job of its own",
    "salloc": "remove salloc and its flags: the pods are the allocation",
}
_CALLED = rf"(?m)(?:^|[;&|(`]|\b(?:exec|time|then|do) )[ \t]*({'|'.join(_PROGRAMS)})\s"


def pasted(reading: Reading, env: Environment, image: str) -> Iterator[Finding]:
    """Yield a finding for each variable and program of another system that a command counts on.

    A command that tests for such a system, or gives a variable a default, is meant for both.
    """
    texts = reading.scripts or [Word(word.raw, word.path) for word in reading.words]
    code = [word._replace(text=re.sub(r"(?m)(^|\s)#.*", "", word.text)) for word in texts]
    whole = "\n".join(word.text for word in code)
    if re.search(r"(?i)slurm|skypilot", image) or re.search(
        r"\bslurm(ctl)?d\b|(?:command -v|which) +s(run|control)", whole
    ):
        return
    is_guarded = re.search(r"""-[nzv] +["']?\$?\{?SLURM""", whole)
    for word in code:
        for system, names in _SYSTEMS.items() if "$" in word.text else ():
            is_portable = re.search(rf"""-[nzv] +["']?\$?\{{?(?:{names})|\$\{{(?:{names}):?[-=+]""", whole)
            for name in () if is_portable else dict.fromkeys(re.findall(rf"\$[{{(]?({names})", word.text)):
                if env.lacks(name) and not re.search(rf"\b{name}=", whole):
                    message = f"{name} is {system}'s, and a pod does not have it"
                    yield finding_at(Code.OTHER_SYSTEM, word._replace(raw=name), message, _instead_of(name, env))
        is_run = reading.scripts or word is code[0]
        for program in dict.fromkeys(re.findall(_CALLED, f"{word.text} ")) if is_run and not is_guarded else ():
            message = f"{program} is Slurm's, and fails in a pod"
            yield finding_at(Code.OTHER_SYSTEM, word._replace(raw=program), message, _PROGRAMS[program])


def ranks_by_default(reading: Reading, env: Environment) -> Iterator[Finding]:
    """Yield a finding for each rank such as `${SLURM_PROCID:-0}`, which is 0 in every pod, as none has the variable."""
    for script in (script for script in reading.scripts if not re.search(r"\bif\b.*SLURM", script.text)):
        for name in re.findall(rf"(?m)^[^#\n]*(?<!:-)\$\{{({'|'.join(_SYSTEMS.values())}):?-0\}}", script.text):
            if re.search(_RANK, name) and env.lacks(name):
                message = f"a pod does not have {name}, so every pod takes the rank 0"
                yield finding_at(Code.OTHER_SYSTEM, script._replace(raw=name), message, _instead_of(name, env))


def _instead_of(name: str, env: Environment) -> str:
    for pattern, meaning, ours in _MEANINGS:
        if re.search(pattern, name):
            given = next(filter(env.get, ours), None)
            fix = f"use ${given} instead, which is {meaning}" if given else f"define a variable with {meaning} in env"
            return _IN_OUR_WORDS.get(meaning, fix)
    return "write its value, or define it in env"
