gpus:
  fast: {nodeSelector: {gpu: fast}, rdma: {resources: {rdma/ib: 1}}}
  nvidia: {rdma: {resources: {rdma/ib: 1}}}
nodePools:
  big: {nodeSelector: {pool: big}}
storage:
  scratch: {size: 1Ti}
