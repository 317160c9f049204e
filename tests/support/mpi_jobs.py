"""An MPI Experiment, and its pods."""

from harness import rendered, templates

MPI_TARGETS = ["kubeflow-v1", "trainer-v2"]


def ring(**keys):
    head = {"apiVersion": "mlmanifest.dev/v1", "kind": "Experiment", "name": "ring", "image": "example.com/train:1"}
    return head | {"framework": "mpi", "nodes": 3, "gpus": 4, "command": "mpirun python train.py"} | keys


def pods_of(spec, **settings):
    """The launcher's and the workers'."""
    return [template["spec"] for template in templates(rendered(spec, **settings))]
