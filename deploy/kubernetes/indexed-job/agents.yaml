apiVersion: batch/v1
kind: Job
metadata:
  name: loadline-agent
spec:
  completionMode: Indexed
  completions: 4 # the number of agents; kustomize copies it to parallelism and to the coordinator
  parallelism: 4
  backoffLimit: 20
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loadline
        app.kubernetes.io/component: agent
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: loadline
              app.kubernetes.io/component: agent
      containers:
        - name: agent
          image: loadline
          # Its name in results is the host name, which is loadline-agent-INDEX.
          args:
            - agent
            - --join=loadline-coordinator:7447
            - --credentials=/credentials/agent.pem
            - --once
          # No CPU limit: a throttled agent sends late, which makes the trial INVALID.
          resources:
            requests: {cpu: "2", memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /credentials, readOnly: true}
            - {name: spool, mountPath: /tmp}
      volumes:
        - name: credentials
          secret: {secretName: loadline-agent, defaultMode: 0440}
        - name: spool
          emptyDir: {}
