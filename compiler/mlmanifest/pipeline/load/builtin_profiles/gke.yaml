# Google Kubernetes Engine.
# `node` is the nominal size of the largest machine with the type. docs/platform/accelerators.md has the sources.
spot:
  nodeSelector: {cloud.google.com/gke-spot: "true"}
  tolerations: [{key: cloud.google.com/gke-spot, operator: Equal, value: "true", effect: NoSchedule}]
topologies:
  zone: {label: topology.kubernetes.io/zone}
  block: {label: cloud.google.com/gce-topology-block}
  subblock: {label: cloud.google.com/gce-topology-subblock}
  host: {label: cloud.google.com/gce-topology-host}
defaultGpu: nvidia
gpus:
  nvidia:
    tolerations: &taints [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {cpu: 768, memory: 8Ti} # room for machines that are yet to come
  t4:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-t4
    tolerations: *taints
    node: {gpus: 4, cpu: 96, memory: 624Gi}
  p4:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-p4
    tolerations: *taints
    node: {gpus: 4, cpu: 96, memory: 624Gi}
  p100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-p100
    tolerations: *taints
    node: {gpus: 4, cpu: 96, memory: 624Gi}
  v100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-v100
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 624Gi}
  l4:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-l4
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 432Gi}
  a100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-a100
    tolerations: *taints
    node: {gpus: 16, cpu: 96, memory: 1360Gi}
  a100-80gb:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-a100-80gb
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1360Gi}
  h100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h100-80gb
    tolerations: *taints
    node: {gpus: 8, cpu: 208, memory: 1872Gi}
  h100-mega:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
    tolerations: *taints
    node: {gpus: 8, cpu: 208, memory: 1872Gi}
    rdma: # GPUDirect-TCPXO
      wholeNode: true
      note: >-
        the cluster's networks are taken to be vpc1 to vpc8, and its nodes to run Google's NRI device injector and the
        installer of TCPXO's NCCL plugin v1.0.15, which goes with this daemon
      source: /usr/local/nvidia/lib64/nccl-env-profile.sh
      env:
        LD_LIBRARY_PATH: /usr/local/nvidia/lib64
        NCCL_LIB_DIR: /usr/local/nvidia/lib64
        NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY: /dev/aperture_devices
      pod:
        metadata:
          annotations:
            devices.gke.io/container.tcpxo-daemon: |
              - path: /dev/nvidia0
              - path: /dev/nvidia1
              - path: /dev/nvidia2
              - path: /dev/nvidia3
              - path: /dev/nvidia4
              - path: /dev/nvidia5
              - path: /dev/nvidia6
              - path: /dev/nvidia7
              - path: /dev/nvidiactl
              - path: /dev/nvidia-uvm
              - path: /dev/dmabuf_import_helper
            networking.gke.io/default-interface: eth0
            networking.gke.io/interfaces: >-
              [{"interfaceName": "eth0", "network": "default"},
              {"interfaceName": "eth1", "network": "vpc1"},
              {"interfaceName": "eth2", "network": "vpc2"},
              {"interfaceName": "eth3", "network": "vpc3"},
              {"interfaceName": "eth4", "network": "vpc4"},
              {"interfaceName": "eth5", "network": "vpc5"},
              {"interfaceName": "eth6", "network": "vpc6"},
              {"interfaceName": "eth7", "network": "vpc7"},
              {"interfaceName": "eth8", "network": "vpc8"}]
        spec:
          volumes:
          - {name: gke-nvidia, hostPath: {path: /home/kubernetes/bin/nvidia/lib64}}
          - {name: gke-apertures, hostPath: {path: /dev/aperture_devices}}
          - {name: gke-sys, hostPath: {path: /sys}}
          - {name: gke-proc-sys, hostPath: {path: /proc/sys}}
          initContainers:
          - name: tcpxo-daemon
            restartPolicy: Always # a sidecar, so that the pod ends with its program
            image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.21
            command: [/bin/sh, -ec, 'chmod 755 "$0"; exec "$0" --num_hops=2', /fts/entrypoint_rxdm_container.sh]
            env:
            - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
            - {name: HEALTH_CHECK_LOG_FILE, value: /run/health-check}
            startupProbe: {exec: {command: [cat, /run/health-check]}, periodSeconds: 5, failureThreshold: 60}
            securityContext: {capabilities: {add: [NET_ADMIN, NET_BIND_SERVICE]}}
            volumeMounts:
            - {name: gke-nvidia, mountPath: /usr/local/nvidia/lib64}
            - {name: gke-sys, mountPath: /hostsysfs}
            - {name: gke-proc-sys, mountPath: /hostprocsysfs}
          containers:
          - name: main
            volumeMounts:
            - {name: gke-nvidia, mountPath: /usr/local/nvidia/lib64}
            - {name: gke-apertures, mountPath: /dev/aperture_devices}
  h200:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h200-141gb
    tolerations: *taints
    node: {gpus: 8, cpu: 224, memory: 2952Gi}
    rdma: &rdma
      wholeNode: true
      note: the cluster's networks are taken to be rdma-0 to rdma-7, and its nodes to run Google's installer of gIB
      source: &gib /usr/local/gib/scripts/set_nccl_env.sh
      env: {LD_LIBRARY_PATH: /usr/local/nvidia/lib64}
      pod:
        metadata:
          annotations:
            networking.gke.io/default-interface: eth0
            networking.gke.io/interfaces: >-
              [{"interfaceName": "eth0", "network": "default"},
              {"interfaceName": "eth2", "network": "rdma-0"},
              {"interfaceName": "eth3", "network": "rdma-1"},
              {"interfaceName": "eth4", "network": "rdma-2"},
              {"interfaceName": "eth5", "network": "rdma-3"},
              {"interfaceName": "eth6", "network": "rdma-4"},
              {"interfaceName": "eth7", "network": "rdma-5"},
              {"interfaceName": "eth8", "network": "rdma-6"},
              {"interfaceName": "eth9", "network": "rdma-7"}]
        spec: &libraries
          volumes:
          - {name: gke-nvidia, hostPath: {path: /home/kubernetes/bin/nvidia}}
          - {name: gke-gib, hostPath: {path: /home/kubernetes/bin/gib}}
          containers:
          - name: main
            volumeMounts:
            - {name: gke-nvidia, mountPath: /usr/local/nvidia}
            - {name: gke-gib, mountPath: /usr/local/gib}
  b200:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-b200
    tolerations: *taints
    node: {gpus: 8, cpu: 224, memory: 3968Gi}
    rdma: *rdma
  gb200:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-gb200
    tolerations: &arm
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: kubernetes.io/arch, operator: Equal, value: arm64, effect: NoSchedule}
    node: {gpus: 4, cpu: 140, memory: 884Gi}
    rdma:
      wholeNode: true
      note: >-
        the cluster's networks are taken to be rdma-0 to rdma-3, and its nodes to run Google's installer of gIB;
        NVLink between nodes needs a ComputeDomain
      source: *gib
      env: {LD_LIBRARY_PATH: /usr/local/nvidia/lib64}
      pod:
        metadata:
          annotations:
            networking.gke.io/default-interface: eth0
            networking.gke.io/interfaces: >-
              [{"interfaceName": "eth0", "network": "default"},
              {"interfaceName": "eth2", "network": "rdma-0"},
              {"interfaceName": "eth3", "network": "rdma-1"},
              {"interfaceName": "eth4", "network": "rdma-2"},
              {"interfaceName": "eth5", "network": "rdma-3"}]
        spec: *libraries
  gb300:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-gb300
    tolerations: *arm
    node: {gpus: 4, cpu: 144, memory: 960Gi}
  rtx-pro-6000:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-rtx-pro-6000
    tolerations: *taints
    node: {gpus: 8, cpu: 384, memory: 1440Gi}
  tpu-v4:
    resource: google.com/tpu
    nodeSelector:
      cloud.google.com/gke-tpu-accelerator: tpu-v4-podslice
    tolerations: &tpu [{key: google.com/tpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 4, cpu: 240, memory: 407Gi}
    slices: [2x2x1, 2x2x2, 2x2x4, 2x4x4]
    maxChips: 4096
    anyOrder: true
  tpu-v5e:
    resource: google.com/tpu
    nodeSelector:
      cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
    tolerations: *tpu
    node: {gpus: 8, cpu: 224, memory: 384Gi}
    slices: [1x1, 2x2, 2x4, 4x4, 4x8, 8x8, 8x16, 16x16]
  tpu-v5p:
    resource: google.com/tpu
    nodeSelector:
      cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice
    tolerations: *tpu
    node: {gpus: 4, cpu: 208, memory: 448Gi}
    slices: [2x2x1, 2x2x2, 2x2x4, 2x4x4]
    maxChips: 8960
  tpu-v6e:
    resource: google.com/tpu
    nodeSelector:
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
    tolerations: *tpu
    node: {gpus: 8, cpu: 360, memory: 1440Gi} # with two threads on each core
    slices: [1x1, 2x2, 2x4, 4x4, 4x8, 8x8, 8x16, 16x16]
  tpu-7x:
    resource: google.com/tpu
    nodeSelector:
      cloud.google.com/gke-tpu-accelerator: tpu7x
    tolerations: *tpu
    node: {gpus: 4, cpu: 224, memory: 992Gi}
    slices: [1x1x1, 2x2x1, 2x2x2, 2x2x4, 2x4x4]
    maxChips: 9216
