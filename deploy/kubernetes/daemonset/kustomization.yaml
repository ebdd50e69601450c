# A sweep with a long-lived agent beside each replica, which serves on port 8000 of its node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../coordinator
  - agents.yaml
images:
  - {name: loadline, newName: loadline, newTag: v0.1.0} # where you pushed it
patches:
  - path: replicas.yaml
