# kubectl apply -k deploy. It needs the secret "millrace": see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: millrace

resources:
  - kubernetes/nats.yaml
  - kubernetes/api.yaml
  - kubernetes/pipeline.yaml

patches:
  - path: kubernetes/common.yaml
    target: { kind: Deployment }

configMapGenerator:
  - name: millrace
    files: [kubernetes/millrace.yaml]
  - name: nats
    files: [nats/single.conf, nats/cluster.conf]

# Name the image that you built from deploy/Dockerfile and pushed.
images:
  - name: millrace
    newName: millrace
    newTag: local
