#!/bin/bash
# PID 1 of the cluster's namespaces.
set -euo pipefail
[ $$ = 1 ] # what follows would wreck a machine
. "$HERE/env.sh"
GW=10.244.0.1
until_() {
  for _ in $(seq 400); do "$@" >/dev/null 2>&1 && return; sleep .2; done
  echo "gave up: $*"
  exit 1
}
run() { "$@" >$S/log/$1.log 2>&1 & }

# --- files: the machine is read-only in here, except $H
mount --make-rprivate /
mount --bind $H $H
mount -o remount,bind,ro /
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir -p /run/tmp $HOME $S/{varlib,varlog,pv,cni,etc/u,etc/w}
mount --bind $S/varlib /var/lib
mount --bind $S/varlog /var/log
mount -t overlay overlay -o lowerdir=/etc,upperdir=$S/etc/u,workdir=$S/etc/w /etc
rm -f /etc/resolv.conf /etc/hosts
echo "nameserver $GW" >/etc/resolv.conf
printf "127.0.0.1 localhost\n$GW node\n" >/etc/hosts

# --- kernel: the kubelet writes sysctls that are not namespaced, such as kernel.panic. Only net.* stays writable.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp) # a private stand-in, already at the kubelet's value
  echo ${setting#*=} >$file
  mount --bind $file /proc/sys/${setting%=*}
done
mount --bind /dev/null /dev/kmsg
umount -R /sys/fs/cgroup
mount -t sysfs sysfs /sys
mount -o remount,bind,ro /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
for name in cpu cpuacct cpuset memory devices freezer blkio pids; do
  mkdir /sys/fs/cgroup/$name
  mount -t cgroup -o $name cgroup /sys/fs/cgroup/$name
done
mkdir /sys/fs/cgroup/systemd
mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
mount --make-rshared /

# --- network: a bridge and no way out. The kubelet takes anonymous requests, so it must never run outside.
hostname node
ip link set lo up
ip link add name cni0 address 02:00:00:00:00:01 type bridge
ip addr add $GW/24 dev cni0
ip link set cni0 up
ip route add 10.96.0.0/16 dev cni0
cat > $S/cni/10.conflist <<E
{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"bridge","bridge":"cni0","isGateway":true,"hairpinMode":true,
 "ipam":{"type":"host-local","subnet":"10.244.0.0/24","routes":[{"dst":"10.96.0.0/16"}]}}]}
E

# --- control plane
cd $S; openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=test -days 2 -addext "subjectAltName=IP:127.0.0.1,IP:$GW,IP:10.96.0.1" 2>/dev/null
T=$(openssl rand -hex 16); printf '%s\n' "$T,admin,1,system:masters" "$T-user,user,2" > tokens.csv
cat > kubeconfig <<E
{"apiVersion":"v1","kind":"Config","current-context":"l","contexts":[{"name":"l","context":{"cluster":"l","user":"a"}}],
"clusters":[{"name":"l","cluster":{"server":"https://$GW:6443","certificate-authority":"$S/tls.crt"}}],"users":[{"name":"a","user":{"token":"$T"}}]}
E
run etcd --data-dir=/run/etcd --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379 --listen-peer-urls=http://127.0.0.1:2380
run kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=$GW --advertise-address=$GW --service-cluster-ip-range=10.96.0.0/16 \
  --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC --kubelet-preferred-address-types=InternalIP \
  --service-account-key-file=tls.key --service-account-signing-key-file=tls.key --service-account-issuer=https://localhost

# --- runtime. Every container gets the machine's /usr, Python and venv read-only, so images are a few KB.
ctr oci spec | python3 $HERE/base_spec.py >base.json
cat > containerd.toml <<E
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt","io.containerd.snapshotter.v1.aufs","io.containerd.snapshotter.v1.btrfs","io.containerd.snapshotter.v1.zfs","io.containerd.snapshotter.v1.devmapper"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "local/pause:1"
restrict_oom_score_adj = true  # never ask to outrank the machine's processes
disable_apparmor = true
cni = {bin_dir = "$H/deb/usr/lib/cni", conf_dir = "$S/cni"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "$S/base.json"
E
run containerd -c containerd.toml
python3 $HERE/images.py images.tar; until_ ctr version; ctr -n k8s.io images import images.tar
cat > kubelet.yaml <<E
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $GW
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
protectKernelDefaults: true
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
maxPods: 200
maxOpenFiles: $(ulimit -Hn)
makeIPTablesUtilChains: false
clusterDNS: [$GW]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volumeplugins
evictionHard: {memory.available: "0%", nodefs.available: "0%", nodefs.inodesFree: "0%", imagefs.available: "0%", imagefs.inodesFree: "0%"}
imageGCHighThresholdPercent: 100
cpuCFSQuota: false  # so that cpu=100m fits 2 cores and still imports torch quickly
E
until_ kubectl get --raw /readyz
# Only `user` is held to the rights that a test gives it.
kubectl create clusterrolebinding pods --clusterrole=cluster-admin --group=system:serviceaccounts
C="--kubeconfig=$KUBECONFIG --secure-port=0 --leader-elect=false"
run kube-controller-manager $C --service-account-private-key-file=tls.key --root-ca-file=tls.crt --flex-volume-plugin-dir=/run/flex --pvclaimbinder-sync-period=1s
run kube-scheduler $C
run kubelet --config=kubelet.yaml --kubeconfig=$KUBECONFIG --node-ip=$GW --node-labels=nvidia.com/gpu.present=true
run kube-proxy --kubeconfig=$KUBECONFIG --proxy-mode=nftables --cluster-cidr=10.244.0.0/24 --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 --oom-score-adj=0 --healthz-bind-address=127.0.0.1:10256
# kubeadm's Corefile, less "forward"
cat > Corefile <<E
cluster.local:53 in-addr.arpa:53 ip6.arpa:53 {
  bind $GW
  errors
  kubernetes cluster.local in-addr.arpa ip6.arpa {
    kubeconfig $KUBECONFIG l
    pods insecure
    ttl 30
  }
  cache 30
}
.:53 {
  bind $GW
  template ANY ANY {
    rcode NXDOMAIN
  }
}
E
run coredns -conf Corefile
run python3 $HERE/provisioner.py
until_ kubectl get node node
kubectl patch node node --subresource=status --type=merge -p '{"status":{"capacity":{"nvidia.com/gpu":"512"},"allocatable":{"nvidia.com/gpu":"512"}}}'
kubectl wait --for=condition=Ready node/node --timeout=40s; until_ kubectl get sa default
touch $S/ready
while :; do sleep 3600 & wait $!; done
