# One is active, and the other stands by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: producer
spec:
  replicas: 2
  selector:
    matchLabels: { app: millrace-producer }
  template:
    metadata:
      labels: { app: millrace-producer }
    spec:
      containers:
        - name: millrace
          image: millrace
          args: [serve, producer]
          resources:
            requests: { cpu: 500m, memory: 256Mi }
---
# There is no memory limit: reaching one can kill every function's worker, where memory_limit kills only the culprit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: consumer
spec:
  replicas: 2
  selector:
    matchLabels: { app: millrace-consumer }
  template:
    metadata:
      labels: { app: millrace-consumer }
    spec:
      containers:
        - name: millrace
          image: millrace
          args: [serve, consumer]
          resources:
            requests: { cpu: "1", memory: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 2
  selector:
    matchLabels: { app: millrace-scheduler }
  template:
    metadata:
      labels: { app: millrace-scheduler }
    spec:
      containers:
        - name: millrace
          image: millrace
          args: [serve, scheduler]
          resources:
            requests: { cpu: 100m, memory: 128Mi }
