---
apiVersion: batch/v1
kind: Job
metadata:
  name: speech-train-10daa40b
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: speech-train
    mlmanifest.dev/run: speech-train-10daa40b
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/job: speech-train
        mlmanifest.dev/run: speech-train-10daa40b
    spec:
      initContainers:
      - name: clone-src
        image: registry.k8s.io/git-sync/git-sync:v4.5.1
        command:
        - /bin/sh
        - -c
        - |
          set -eu
          # The checkout appears whole or not at all, so a restart can skip it or start over.
          [ ! -d "$DESTINATION" ] || exit 0
          rm -rf "$DESTINATION.partial"
          if [ -n "${SSH_KEY:-}" ]; then
            keys=$$(mktemp -d)
            (umask 077; printf '%s\n' "$SSH_KEY" >"$keys/id"; printf '%s\n' "$KNOWN_HOSTS" >"$keys/hosts")
            export GIT_SSH_COMMAND="ssh -i $keys/id -o UserKnownHostsFile=$keys/hosts -o StrictHostKeyChecking=yes"
          fi
          umask 000
          helper='!f() { printf "username=%s\npassword=%s\n" "${GIT_USER:-}" "${GIT_TOKEN:-}"; }; f'
          git -c "credential.helper=$helper" clone --quiet -- "$REPOSITORY" "$DESTINATION.partial"
          [ -z "${REVISION:-}" ] || git -C "$DESTINATION.partial" checkout --quiet "$REVISION" --
          mv "$DESTINATION.partial" "$DESTINATION"
        env:
        - name: REPOSITORY
          value: https://github.com/example/speech
        - name: DESTINATION
          value: /git/speech
        volumeMounts:
        - name: src
          mountPath: /git
      containers:
      - name: main
        image: example.com/speech:1.10
        imagePullPolicy: Always
        command:
        - /bin/sh
        - -c
        - 'command -v bash >/dev/null && exec bash -c "$0"; exec /bin/sh -c "$0"'
        - |-
          cd $SRC_DIR
          ./train.sh --epochs 25 $CORPUS_DIR
        env:
        - name: RUN_HOSTS
          value: localhost
        - name: RUN_NODES
          value: localhost
        - name: REPLICA_INDEX
          value: "0"
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: PROJECT_NAME
          value: speech
        - name: GPU_COUNT
          value: "0"
        - name: BUILD_ID
          value: "282764299"
        - name: TASK_NAME
          value: train
        - name: SRC_DIR
          value: /src
        volumeMounts:
        - name: src
          mountPath: /src
          subPath: speech/recipes
      restartPolicy: Never
      volumes:
      - name: src
        emptyDir: {}
