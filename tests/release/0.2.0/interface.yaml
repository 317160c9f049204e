mlmanifest:
  arguments: []
  flags:
    --version: {takes: nothing}
    --help: {takes: nothing}
    -h: {takes: nothing}
commands:
  render:
    arguments:
    - {takes: values, required: false}
    flags:
      --output: {takes: value}
      -o: {takes: value}
      --restart: {takes: nothing}
      --pre-commit: {takes: nothing}
      --profile: {takes: value}
      --target:
        takes: value
        choices: [kubeflow-v1, trainer-v2, jobset, batch]
      --namespace: {takes: value}
      -n: {takes: value}
      --task: {takes: values}
      --set: {takes: values}
      --adopt: {takes: nothing}
      --no-cache: {takes: nothing}
      --project: {takes: value}
      --strict: {takes: nothing}
      --format:
        takes: value
        choices: [text, json, github]
      --help: {takes: nothing}
      -h: {takes: nothing}
  check:
    arguments:
    - {takes: values, required: false}
    flags:
      --output: {takes: value}
      -o: {takes: value}
      --profile: {takes: value}
      --target:
        takes: value
        choices: [kubeflow-v1, trainer-v2, jobset, batch]
      --namespace: {takes: value}
      -n: {takes: value}
      --task: {takes: values}
      --set: {takes: values}
      --adopt: {takes: nothing}
      --no-cache: {takes: nothing}
      --project: {takes: value}
      --strict: {takes: nothing}
      --format:
        takes: value
        choices: [text, json, github]
      --help: {takes: nothing}
      -h: {takes: nothing}
  validate:
    arguments:
    - {takes: values, required: false}
    flags:
      --profile: {takes: value}
      --target:
        takes: value
        choices: [kubeflow-v1, trainer-v2, jobset, batch]
      --namespace: {takes: value}
      -n: {takes: value}
      --task: {takes: values}
      --set: {takes: values}
      --adopt: {takes: nothing}
      --no-cache: {takes: nothing}
      --project: {takes: value}
      --strict: {takes: nothing}
      --format:
        takes: value
        choices: [text, json, github]
      --help: {takes: nothing}
      -h: {takes: nothing}
  plan:
    arguments:
    - {takes: values, required: false}
    flags:
      --output: {takes: value}
      -o: {takes: value}
      --base: {takes: value}
      --live: {takes: values}
      --fail-on-delete: {takes: nothing}
      --profile: {takes: value}
      --target:
        takes: value
        choices: [kubeflow-v1, trainer-v2, jobset, batch]
      --namespace: {takes: value}
      -n: {takes: value}
      --task: {takes: values}
      --set: {takes: values}
      --adopt: {takes: nothing}
      --no-cache: {takes: nothing}
      --project: {takes: value}
      --strict: {takes: nothing}
      --format:
        takes: value
        choices: [text, json, github, markdown]
      --help: {takes: nothing}
      -h: {takes: nothing}
  retire:
    arguments:
    - {takes: values, required: false}
    flags:
      --finished: {takes: nothing}
      --live: {takes: values}
      --no-cache: {takes: nothing}
      --project: {takes: value}
      --strict: {takes: nothing}
      --format:
        takes: value
        choices: [text, json, github]
      --help: {takes: nothing}
      -h: {takes: nothing}
  profile:
    arguments:
    - {takes: value, required: true}
    flags:
      --namespace: {takes: value}
      -n: {takes: value}
      --help: {takes: nothing}
      -h: {takes: nothing}
  init:
    arguments:
    - {takes: value, required: false}
    flags:
      --help: {takes: nothing}
      -h: {takes: nothing}
  explain:
    arguments:
    - {takes: value, required: true}
    flags:
      --help: {takes: nothing}
      -h: {takes: nothing}
  schema:
    arguments:
    - takes: value
      choices: [experiment, mlapp, submarine, submarine-job, submarine-proposal, submarine-notebook, submarine-environment,
        submarine-template, submarine-submission, ray, tfjob, pytorchjob, xgboostjob, jaxjob, paddlejob, mpijob, options,
        profile, project, render]
      required: true
    flags:
      --help: {takes: nothing}
      -h: {takes: nothing}
  integration:
    arguments:
    - takes: value
      choices: [argocd, flux, github, kustomize, pre-commit]
      required: true
    - {takes: value, required: false}
    flags:
      --help: {takes: nothing}
      -h: {takes: nothing}
  argocd:
    arguments:
    - takes: value
      choices: [discover, generate]
      required: true
    flags:
      --help: {takes: nothing}
      -h: {takes: nothing}
mlmanifest-krm:
  arguments:
  - {takes: value, required: false}
  flags:
    --help: {takes: nothing}
    -h: {takes: nothing}
integrations:
  argocd: [plugin, sidecar, dockerfile, health, application]
  flux: [kustomization, controller]
  github: [workflow]
  kustomize: [function, legacy, configuration, overlay]
  pre-commit: [config, adopt]
hooks: [mlmanifest-render, mlmanifest-check, mlmanifest-validate, mlmanifest-adopt]
fields:
  options: [name, run, done, ignore, tasks, steps, after, schedule, timeZone, workspace, workspace.name, workspace.id, framework,
    params, sweep, target, queue, priority, topology, deadline, labels, nprocPerNode, elastic, elastic.min, elastic.max,
    elastic.maxRestarts, tensorboard, tensorboard.logdir, tensorboard.image, memoryLimitFactor, ray, ray.workingDir, ray.entrypoint,
    ray.version, ray.workers, roles, roles.*.image, roles.*.gpu, roles.*.gpus, roles.*.slice, roles.*.cpu, roles.*.memory,
    roles.*.rdma, roles.*.shm, roles.*.nodePool, roles.*.spot, roles.*.retries, roles.*.grace, roles.*.env, roles.*.secrets,
    roles.*.secrets.*.name, roles.*.secrets.*.key, roles.*.mounts, roles.*.mounts.*.storage, roles.*.mounts.*.subPath, roles.*.mounts.*.claim,
    roles.*.mounts.*.configMap, roles.*.mounts.*.secret, roles.*.mounts.*.readOnly, roles.*.pod, image, gpu, gpus, slice,
    cpu, memory, rdma, shm, nodePool, spot, retries, grace, env, secrets, secrets.*.name, secrets.*.key, mounts, mounts.*.storage,
    mounts.*.subPath, mounts.*.claim, mounts.*.configMap, mounts.*.secret, mounts.*.readOnly, pod]
  experiment: [apiVersion, kind, extends, namespace, command, framework, nodes, files, code, code.git, code.revision, code.secret,
    ray, ray.version, steps, serve, serve.port, serve.health, name, run, done, ignore, tasks, after, schedule, timeZone,
    params, sweep, target, queue, priority, topology, deadline, labels, nprocPerNode, elastic, elastic.min, elastic.max,
    elastic.maxRestarts, tensorboard, tensorboard.logdir, tensorboard.image, roles, roles.*.image, roles.*.gpu, roles.*.gpus,
    roles.*.slice, roles.*.cpu, roles.*.memory, roles.*.rdma, roles.*.shm, roles.*.nodePool, roles.*.spot, roles.*.retries,
    roles.*.grace, roles.*.env, roles.*.secrets, roles.*.secrets.*.name, roles.*.secrets.*.key, roles.*.mounts, roles.*.mounts.*.storage,
    roles.*.mounts.*.subPath, roles.*.mounts.*.claim, roles.*.mounts.*.configMap, roles.*.mounts.*.secret, roles.*.mounts.*.readOnly,
    roles.*.pod, image, gpu, gpus, slice, cpu, memory, rdma, shm, nodePool, spot, retries, grace, env, secrets, secrets.*.name,
    secrets.*.key, mounts, mounts.*.storage, mounts.*.subPath, mounts.*.claim, mounts.*.configMap, mounts.*.secret, mounts.*.readOnly,
    pod]
  profile: [version, extends, target, namespace, defaultGpu, gpus, gpus.*.resource, gpus.*.nodeSelector, gpus.*.tolerations,
    gpus.*.node, gpus.*.node.gpus, gpus.*.node.cpu, gpus.*.node.memory, gpus.*.spot, gpus.*.dra, gpus.*.dra.deviceClass,
    gpus.*.dra.selectors, gpus.*.maxPerPod, gpus.*.counts, gpus.*.cores, gpus.*.slices, gpus.*.maxChips, gpus.*.anyOrder,
    gpus.*.rdma, gpus.*.rdma.wholeNode, gpus.*.rdma.note, gpus.*.rdma.resources, gpus.*.rdma.env, gpus.*.rdma.pod, nodePools,
    nodePools.*.nodeSelector, nodePools.*.tolerations, nodePools.*.node, nodePools.*.node.gpus, nodePools.*.node.cpu, nodePools.*.node.memory,
    nodePools.*.spot, nodePools.*.gpus, allNodesInPools, node, node.cpu, node.memory, untaintedNode, untaintedNode.cpu,
    untaintedNode.memory, spot, spot.nodeSelector, spot.tolerations, topologies, topologies.*.label, topologies.*.tier,
    storage, storage.*.storageClass, storage.*.size, storage.*.accessModes, storage.*.existingClaim, storage.*.nfs, storage.*.hostPath,
    storage.*.subPath, scheduler, scheduler.kind, scheduler.queues, scheduler.namespaces, scheduler.defaultQueue, scheduler.topology,
    scheduler.priorities, crds, runtimes, workflows, workflows.serviceAccount, workflows.nodeSelector, workflows.tolerations,
    images, pod, ignore, volumeGroup, defaultUser, policy, policy.podSecurity, policy.requireLabels, policy.registries,
    policy.pinnedImages, policy.maxGpusPerJob, policy.requireDeadline, policy.schemas, labels]
  project: [version, maxDeletes, outputs, outputs.paths, outputs.dir, outputs.profile, outputs.target, outputs.namespace,
    outputs.adopt, outputs.kustomization]
  render: [apiVersion, kind, metadata, spec, spec.paths, spec.profile, spec.target, spec.namespace, spec.adopt, spec.options]
profiles:
  aks-auto: [nvidia, t4, v100, a10, a100, a100-80gb, h100, h200, gb200, gb300]
  aks: [nvidia, t4, v100, a10, a100, a100-80gb, h100, h200, gb200, gb300, mi300x]
  bare: [nvidia, amd]
  eks-auto: [nvidia, t4, t4g, a10g, l4, l40s, rtx-pro-4500, rtx-pro-6000, v100, a100, a100-40gb, a100-80gb, h100, h200,
    b200, b300, trainium, trainium2, inferentia, inferentia2]
  eks: [nvidia, t4, t4g, a10g, l4, l40s, rtx-pro-4500, rtx-pro-6000, v100, a100, a100-80gb, h100, h200, b200, b300, radeon-pro-v520,
    gaudi, trainium, trainium2, inferentia, inferentia2]
  generic: [nvidia, amd]
  gke: [nvidia, t4, p4, p100, v100, l4, a100, a100-80gb, h100, h100-mega, h200, b200, gb200, gb300, rtx-pro-6000, tpu-v4,
    tpu-v5e, tpu-v5p, tpu-v6e, tpu-7x]
  karpenter: [nvidia, t4, t4g, a10g, l4, l40s, rtx-pro-4500, rtx-pro-6000, v100, a100, a100-40gb, a100-80gb, h100, h200,
    b200, b300, radeon-pro-v520, trainium, trainium2, inferentia, inferentia2]
  openshift: [nvidia]
reports:
  render: [ok, diagnostics, written, removed]
  check: [ok, diagnostics, files]
  validate: [ok, diagnostics]
  plan: [ok, diagnostics, plans, dumpCommands]
reportedDiagnostic: [file, line, column, code, severity, message, fix, excerpt]
reportedPlan: [directory, changes, unchangedRuns, before, after]
codes:
  MLM101: [unreadable, error]
  MLM102: [not-text, error]
  MLM103: [syntax, error]
  MLM104: [curly-quotes, error]
  MLM105: [duplicate-key, error]
  MLM106: [over-limit, error]
  MLM107: [chart-template, error]
  MLM108: [no-spec, error]
  MLM109: [unknown-format, error]
  MLM110: [refused-format, error]
  MLM201: [unknown-key, warning]
  MLM202: [unknown-field, error]
  MLM203: [bad-value, error]
  MLM204: [missing-field, error]
  MLM205: [bad-quantity, error]
  MLM206: [value-repaired, warning]
  MLM207: [name-repaired, warning]
  MLM208: [duplicate-name, error]
  MLM209: [undefined-name, error]
  MLM210: [several-tasks, warning]
  MLM211: [tasks-not-chosen, error]
  MLM212: [hosted-feature, warning]
  MLM213: [undefined-variable, warning]
  MLM214: [no-effect, warning]
  MLM215: [parameter, error]
  MLM216: [placeholder-kept, warning]
  MLM217: [environment-missing, warning]
  MLM218: [assumed, note]
  MLM219: [dropped, note]
  MLM220: [secret-needed, warning]
  MLM221: [credential, error]
  MLM222: [secret-like, warning]
  MLM223: [forbidden-kind, error]
  MLM224: [field-repaired, note]
  MLM225: [gitops-hazard, warning]
  MLM226: [ray-code-lost, warning]
  MLM227: [ray-too-old, warning]
  MLM228: [volume-not-kept, warning]
  MLM229: [template-defaults, warning]
  MLM235: [edit-starts-no-run, note]
  MLM236: [data-unguarded, warning]
  MLM237: [files-refused, error]
  MLM238: [revision-moves, note]
  MLM239: [steps, error]
  MLM240: [done-out-of-turn, warning]
  MLM301: [profile, error]
  MLM302: [unknown-gpu, error]
  MLM303: [unknown-queue, error]
  MLM304: [unknown-place, error]
  MLM305: [claim-unfilled, warning]
  MLM306: [not-in-profile, warning]
  MLM307: [option-conflict, error]
  MLM308: [unknown-runtime, error]
  MLM309: [no-workflows, error]
  MLM310: [nothing-to-derive, error]
  MLM311: [profile-in-doubt, warning]
  MLM312: [profile-assumed, note]
  MLM313: [part-of-a-node, warning]
  MLM314: [topology-not-kept, warning]
  MLM315: [first-pod-chooses, note]
  MLM316: [taint-not-tolerated, warning]
  MLM317: [no-node-fits, warning]
  MLM401: [target-refuses, error]
  MLM402: [target-differs, warning]
  MLM403: [helper-not-stopped, warning]
  MLM404: [target-choice, note]
  MLM405: [restarts-apart, note]
  MLM406: [lost-with-spot-node, warning]
  MLM501: [kubernetes-rule, error]
  MLM502: [operator-rule, error]
  MLM503: [pod-too-large, error]
  MLM504: [shm-too-large, error]
  MLM505: [claim-not-shareable, error]
  MLM506: [object-conflict, error]
  MLM507: [unlikely-to-work, warning]
  MLM508: [not-verified, note]
  MLM509: [never-ends, warning]
  MLM510: [never-retries, warning]
  MLM511: [pods-left-running, warning]
  MLM512: [name-shared, warning]
  MLM513: [claim-shared, error]
  MLM514: [too-large-to-apply, warning]
  MLM515: [too-large-to-store, error]
  MLM520: [crd-refuses, error]
  MLM521: [wrong-slice, error]
  MLM522: [passed-but-wrong, warning]
  MLM523: [no-such-kind, warning]
  MLM524: [kustomization-ignored, warning]
  MLM525: [crd-deprecates, warning]
  MLM601: [foreign-file, error]
  MLM602: [would-restart, error]
  MLM603: [claim-immutable, error]
  MLM604: [write-failed, error]
  MLM605: [usage, error]
  MLM606: [file-not-listed, warning]
  MLM607: [output-kept, note]
  MLM608: [git-failed, error]
  MLM609: [spec-unseen, error]
  MLM610: [rendered-twice, warning]
  MLM611: [base-ahead, warning]
  MLM612: [output-unseen, error]
  MLM613: [output-moved, warning]
  MLM614: [stray-file, warning]
  MLM615: [stale-wait, warning]
  MLM620: [not-a-job, warning]
  MLM621: [bad-dump, error]
  MLM622: [state-unknown, warning]
  MLM623: [would-run-again, warning]
  MLM624: [no-such-run, error]
  MLM625: [cannot-retire, error]
  MLM701: [cannot-start, error]
  MLM702: [command-misread, warning]
  MLM703: [pods-do-not-meet, warning]
  MLM704: [too-many-processes, warning]
  MLM705: [idle-gpus, warning]
  MLM706: [hidden-failure, warning]
  MLM707: [endless-command, warning]
  MLM801: [pod-security, error]
  MLM802: [policy-label, error]
  MLM803: [policy-image, error]
  MLM804: [policy-pinning, error]
  MLM805: [policy-gpus, error]
  MLM806: [policy-deadline, error]
  MLM807: [policy-schema, error]
  MLM808: [policy-loosened, error]
  MLM809: [operator-unconfined, warning]
  MLM810: [memory-not-locked, warning]
  MLM811: [policy-blind, error]
  MLM812: [no-volume-group, warning]
  MLM813: [keys-of-root, warning]
functions:
  render:
  - {name: paths, kind: POSITIONAL_OR_KEYWORD}
  - {name: profile, kind: KEYWORD_ONLY, default: generic}
  - {name: target, kind: KEYWORD_ONLY, default: null}
  - {name: namespace, kind: KEYWORD_ONLY, default: null}
  - {name: options, kind: KEYWORD_ONLY, default: null}
  - {name: adopt, kind: KEYWORD_ONLY, default: false}
  render_text:
  - {name: text, kind: POSITIONAL_OR_KEYWORD}
  - {name: name, kind: KEYWORD_ONLY, default: job.yaml}
  - {name: profile, kind: KEYWORD_ONLY, default: generic}
  - {name: target, kind: KEYWORD_ONLY, default: null}
  - {name: namespace, kind: KEYWORD_ONLY, default: null}
  - {name: options, kind: KEYWORD_ONLY, default: null}
  - {name: adopt, kind: KEYWORD_ONLY, default: false}
results:
  Result: [manifests, diagnostics, inputs, skipped, ok, text]
  Manifest: [kind, namespace, name, text, file, sources, data]
  Diagnostic: [file, line, column, code, severity, message, fix, excerpt, caret]
