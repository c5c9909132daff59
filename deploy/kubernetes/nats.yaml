apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 3
  # No server is ready until it has found a majority.
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: millrace-nats }
  template:
    metadata:
      labels: { app: millrace-nats }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: { app: millrace-nats }
      containers:
        - name: nats
          image: nats:2.15.3-alpine
          args: [--config, /etc/nats/millrace/cluster.conf]
          env:
            - name: NATS_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: TOKEN
              valueFrom: { secretKeyRef: { name: millrace, key: nats-token } }
            - name: ROUTE
              valueFrom: { secretKeyRef: { name: millrace, key: nats-route-password } }
            # NATS parses these values, so they need quotes.
            - name: NATS_TOKEN
              value: '"$(TOKEN)"'
            - name: NATS_ROUTE_PASSWORD
              value: '"$(ROUTE)"'
            - name: NATS_ROUTES
              value: >-
                ["nats://route:$(ROUTE)@nats-0.nats:6222",
                "nats://route:$(ROUTE)@nats-1.nats:6222",
                "nats://route:$(ROUTE)@nats-2.nats:6222"]
          ports:
            - { name: client, containerPort: 4222 }
            - { name: cluster, containerPort: 6222 }
            - { name: monitor, containerPort: 8222 }
          # A rolling update goes on only once this server's streams have caught up.
          readinessProbe:
            httpGet: { path: /healthz, port: monitor }
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: { port: monitor }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/nats/millrace, readOnly: true }
            - { name: data, mountPath: /data }
      volumes:
        - name: config
          configMap: { name: nats }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 40Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: millrace-nats }
  ports:
    - { name: client, port: 4222 }
    - { name: cluster, port: 6222 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: millrace-nats }
