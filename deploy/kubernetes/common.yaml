# What every Deployment has. kustomization.yaml merges this into each.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # A Service's variables would look like settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: millrace
          env:
            - name: MILLRACE_CONFIG
              value: /etc/millrace/millrace.yaml
            - name: NATS_TOKEN
              valueFrom: { secretKeyRef: { name: millrace, key: nats-token } }
            - name: COUCHBASE_PASSWORD
              valueFrom: { secretKeyRef: { name: millrace, key: couchbase-password } }
          ports:
            - { name: health, containerPort: 8097 }
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/millrace, readOnly: true }
      volumes:
        - name: config
          configMap: { name: millrace }
