kind: MLApp
metadata: {name: crawl}
spec:
  tasks:
  - name: pages
    resources:
    - {name: fetcher, replicas: 2, image: "example.com/crawl:1", command: "fetch --shard $REPLICA_INDEX --queue $QUEUE_NODES"}
    - {name: queue, replicas: 1, port: 6379, is_permanent: true, image: "redis:7", command: redis-server}
