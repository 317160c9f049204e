#!/bin/bash
# Argo CD's application controller, repo server and plugin server, for Applications with a file:// repository.
# Arguments: the folder of Argo's CRDs, the folder of a plugin.yaml, and the folder of that plugin's programs.
set -euo pipefail
grep -qaF "$HERE/node.sh" /proc/1/cmdline # the controller's metrics port binds every address
crds=$1 plugin=$2 programs=$3

kubectl create -f "$crds/argoproj.io_applications.yaml" -f "$crds/argoproj.io_appprojects.yaml"
for _ in $(seq 100); do kubectl get applications,appprojects >/dev/null 2>&1 && break; sleep .2; done
kubectl create namespace argocd
kubectl -n argocd apply -f - <<END
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: "$(openssl rand -hex 16)"}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}
END

A=/run/argocd # short, as a socket's path must be
mkdir -p $A/{plugins,data}
export ARGOCD_FAKE_IN_CLUSTER=true ARGOCD_GPG_ENABLED=false ARGOCD_GNUPGHOME=$A/gpg ARGOCD_ASK_PASS_SOCK=$A/ask.sock
export ARGOCD_PLUGINSOCKFILEPATH=$A/plugins ARGOCD_SSH_DATA_PATH=$A/data ARGOCD_TLS_DATA_PATH=$A/data
start() { ARGOCD_BINARY_NAME=$1 setsid -f argocd "${@:2}" </dev/null >"$S/log/$1.log" 2>&1; }
setsid -f redis-server --bind 127.0.0.1 --save '' --dir $A </dev/null >"$S/log/redis.log" 2>&1
PATH=$programs:$PATH start argocd-cmp-server --config-dir-path "$plugin"
start argocd-repo-server --address 127.0.0.1 --metrics-address 127.0.0.1 --redis 127.0.0.1:6379 --disable-tls
start argocd-application-controller --kubeconfig "$KUBECONFIG" -n argocd --redis 127.0.0.1:6379 \
  --repo-server 127.0.0.1:8081 --repo-server-plaintext --persist-resource-health
for _ in $(seq 300); do compgen -G "$A/plugins/*.sock" >/dev/null && exit; sleep .2; done
cat "$S/log/argocd-cmp-server.log"
exit 1
