"""Jobs of a chosen size around one command, and the launch diagnostics that they draw."""

from harness import compiled, experiment, kubeflow, mlapp, role


def submarine(cmd, *, pods=2, gpus=2, **settings):
    resources = "cpu=2,memory=4Gi" + (f",gpu={gpus}" if gpus else "")
    counts = {"Master": 1, "Worker": pods - 1}
    roles = {name: {"replicas": count, "resources": resources} for name, count in counts.items() if count}
    return experiment(cmd=cmd, roles=roles, **settings)


def imported(*command, pods=2, gpus=2, container=None, **spec):
    main = {"command": list(command), "resources": {"limits": {"cpu": 2} | ({"nvidia.com/gpu": gpus} if gpus else {})}}
    roles = spec.pop("roles", {"Master": 1} | ({"Worker": pods - 1} if pods > 1 else {}))
    return kubeflow(roles=roles, container=main | (container or {}), **spec)


def task(command, *, pods=2, gpus=2, **options):
    return mlapp(role(command=command, replicas=pods, resources={"accelerators": {"gpu": gpus}}), options=options)


def mpi(line, *, gpus=2, **spec):
    job = kubeflow("MPIJob", "mpiReplicaSpecs", {"Launcher": 1, "Worker": 2}, **spec)
    launcher, worker = (item["template"]["spec"]["containers"][0] for item in job["spec"]["mpiReplicaSpecs"].values())
    launcher["command"] = line.split()
    worker["resources"] = {"limits": {"nvidia.com/gpu": gpus} if gpus else {}}
    return job


def found(spec, **settings):
    diagnostics = compiled(spec, **settings).diagnostics
    assert [item for item in diagnostics if item.severity == "error" and item.code != "MLM701"] == []
    return [item for item in diagnostics if item.code.startswith("MLM7")]


def assert_mended(wrong, code, advice, right, **settings):
    """`wrong` draws only `code`, with `advice` in its fix, and `right`, which follows that advice, draws nothing."""
    diagnostics = found(wrong, **settings)
    assert {item.code for item in diagnostics} == {code}, diagnostics
    assert all(advice in item.fix for item in diagnostics), diagnostics
    assert found(right, **settings) == []
