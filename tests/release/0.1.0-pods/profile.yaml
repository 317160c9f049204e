target: batch
pod:
  spec:
    containers:
    - {name: main, imagePullPolicy: IfNotPresent}
