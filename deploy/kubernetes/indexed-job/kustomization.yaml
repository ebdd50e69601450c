# A sweep whose agents run anywhere in the cluster, and exit when it ends.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../coordinator
  - agents.yaml
images:
  - {name: loadline, newName: loadline, newTag: v0.1.0} # where you pushed it
replacements:
  - source: {kind: Job, name: loadline-agent, fieldPath: spec.completions}
    targets:
      - select: {kind: Job, name: loadline-agent}
        fieldPaths: [spec.parallelism]
      - select: {kind: Job, name: loadline-coordinator}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=AGENTS].value"]
