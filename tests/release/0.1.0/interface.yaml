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
      --fail-on-delete: {takes: nothing}
      --profile: {takes: value}
      --target:
        takes: value
        choices: [kubeflow-v1, trainer-v2, jobset, batch]
      --namespace: {takes: value}
      -n: {takes: value}
      --task: {takes: values}
      --set: {takes: values}
      --project: {takes: value}
      --strict: {takes: nothing}
      --format:
        takes: value
        choices: [text, json, github, markdown]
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
      required: true
      choices: [mlapp, submarine, submarine-job, submarine-proposal, submarine-notebook, submarine-environment, submarine-template,
        submarine-submission, ray, tfjob, pytorchjob, xgboostjob, jaxjob, paddlejob, mpijob, options, profile, project,
        render]
    flags:
      --help: {takes: nothing}
      -h: {takes: nothing}
  integration:
    arguments:
    - takes: value
      required: true
      choices: [argocd, flux, kustomize, pre-commit]
    - {takes: value, required: false}
    flags:
      --help: {takes: nothing}
      -h: {takes: nothing}
  argocd:
    arguments:
    - takes: value
      required: true
      choices: [discover, generate]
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
  kustomize: [function, legacy, configuration]
  pre-commit: [config]
hooks: [mlmanifest-render, mlmanifest-check, mlmanifest-validate]
fields:
  options: [name, run, done, tasks, workspace, workspace.name, workspace.id, framework, params, sweep, queue, priority,
    deadline, labels, nprocPerNode, elastic, elastic.min, elastic.max, elastic.maxRestarts, tensorboard, tensorboard.logdir,
    tensorboard.image, memoryLimitFactor, ray, ray.workingDir, ray.entrypoint, ray.version, ray.workers, roles, roles.*.image,
    roles.*.gpu, roles.*.gpus, roles.*.cpu, roles.*.memory, roles.*.rdma, roles.*.shm, roles.*.nodePool, roles.*.retries,
    roles.*.env, roles.*.secrets, roles.*.secrets.*.name, roles.*.secrets.*.key, roles.*.mounts, roles.*.mounts.*.storage,
    roles.*.mounts.*.subPath, roles.*.mounts.*.claim, roles.*.mounts.*.configMap, roles.*.mounts.*.secret, roles.*.mounts.*.readOnly,
    roles.*.pod, image, gpu, gpus, cpu, memory, rdma, shm, nodePool, retries, env, secrets, secrets.*.name, secrets.*.key,
    mounts, mounts.*.storage, mounts.*.subPath, mounts.*.claim, mounts.*.configMap, mounts.*.secret, mounts.*.readOnly,
    pod]
  profile: [version, extends, target, namespace, defaultGpu, gpus, gpus.*.resource, gpus.*.nodeSelector, gpus.*.tolerations,
    gpus.*.node, gpus.*.node.gpus, gpus.*.node.cpu, gpus.*.node.memory, gpus.*.maxPerPod, gpus.*.rdma, gpus.*.rdma.resources,
    gpus.*.rdma.env, gpus.*.rdma.pod, nodePools, nodePools.*.nodeSelector, nodePools.*.tolerations, nodePools.*.node,
    nodePools.*.node.gpus, nodePools.*.node.cpu, nodePools.*.node.memory, storage, storage.*.storageClass, storage.*.size,
    storage.*.accessModes, storage.*.existingClaim, storage.*.nfs, storage.*.hostPath, storage.*.subPath, scheduler, scheduler.kind,
    scheduler.queues, scheduler.defaultQueue, scheduler.priorities, images, pod, labels]
  project: [version, outputs, outputs.paths, outputs.dir, outputs.profile, outputs.target, outputs.namespace]
  render: [apiVersion, kind, metadata, spec, spec.paths, spec.profile, spec.target, spec.namespace, spec.options]
profiles:
  aks: [nvidia, t4, v100, a100, a100-80gb, h100, h200]
  eks: [nvidia, t4, a10g, l4, l40s, v100, a100, a100-80gb, h100, h200, b200]
  generic: [nvidia, amd]
  gke: [nvidia, t4, p4, p100, v100, l4, a100, a100-80gb, h100, h100-mega, h200, b200, gb200, rtx-pro-6000]
  karpenter: [nvidia, t4, t4g, a10g, l4, l40s, v100, a100, h100, h200, b200, b300]
  openshift: [nvidia]
reports:
  render: [ok, diagnostics, written, removed]
  check: [ok, diagnostics, files]
  validate: [ok, diagnostics]
  plan: [ok, diagnostics, plans]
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
  MLM301: [profile, error]
  MLM302: [unknown-gpu, error]
  MLM303: [unknown-queue, error]
  MLM304: [unknown-place, error]
  MLM305: [claim-unfilled, warning]
  MLM306: [not-in-profile, warning]
  MLM307: [option-conflict, error]
  MLM401: [target-refuses, error]
  MLM402: [target-differs, warning]
  MLM403: [helper-not-stopped, warning]
  MLM404: [target-choice, note]
  MLM501: [kubernetes-rule, error]
  MLM502: [operator-rule, error]
  MLM503: [pod-too-large, error]
  MLM504: [shm-too-large, error]
  MLM505: [claim-not-shareable, error]
  MLM506: [object-conflict, error]
  MLM507: [unlikely-to-work, warning]
  MLM508: [not-verified, note]
  MLM601: [foreign-file, error]
  MLM602: [would-restart, error]
  MLM603: [claim-immutable, error]
  MLM604: [write-failed, error]
  MLM605: [usage, error]
  MLM606: [file-not-listed, warning]
  MLM607: [output-kept, note]
  MLM608: [git-failed, error]
functions:
  render:
  - {name: paths, kind: POSITIONAL_OR_KEYWORD}
  - {name: profile, kind: KEYWORD_ONLY, default: generic}
  - {name: target, kind: KEYWORD_ONLY, default: null}
  - {name: namespace, kind: KEYWORD_ONLY, default: null}
  - {name: options, kind: KEYWORD_ONLY, default: null}
  render_text:
  - {name: text, kind: POSITIONAL_OR_KEYWORD}
  - {name: name, kind: KEYWORD_ONLY, default: job.yaml}
  - {name: profile, kind: KEYWORD_ONLY, default: generic}
  - {name: target, kind: KEYWORD_ONLY, default: null}
  - {name: namespace, kind: KEYWORD_ONLY, default: null}
  - {name: options, kind: KEYWORD_ONLY, default: null}
results:
  Result: [manifests, diagnostics, inputs, skipped, ok, text]
  Manifest: [kind, namespace, name, text, file, sources, data]
  Diagnostic: [file, line, column, code, severity, message, fix, excerpt, caret]
