apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: { app: millrace-api }
  template:
    metadata:
      labels: { app: millrace-api }
    spec:
      containers:
        - name: millrace
          image: millrace
          args: [serve, api]
          env:
            - name: MILLRACE_PASSWORD
              valueFrom: { secretKeyRef: { name: millrace, key: api-password } }
          ports:
            - { name: api, containerPort: 8096 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: { app: millrace-api }
  ports:
    - { name: api, port: 8096, targetPort: api }
