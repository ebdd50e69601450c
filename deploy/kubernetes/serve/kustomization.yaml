# A standing service for a team, with agents that stay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - serve.yaml
  - service.yaml
  - agents.yaml
images:
  - {name: loadline, newName: loadline, newTag: v0.1.0} # where you pushed it
