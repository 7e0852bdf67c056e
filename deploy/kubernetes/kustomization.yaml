apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, autoscaler.yaml]
configMapGenerator:
  - name: smelt
    files: [smeltd.conf]
images:
  - name: smelt
    newName: smelt # where you pushed the image
    newTag: 0.1.0
