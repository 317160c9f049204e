meta: {name: scratch, namespace: growth}
environment: {name: notebook-gpu-env}
spec: {resources: "cpu=2,memory=8.0Gi,nvidia.com/gpu=1", envVars: {TZ: UTC}}
