meta: {name: notes}
environment: {image: "example.com/notebook:1"}
spec: {resources: "cpu=1,memory=1Gi"}
