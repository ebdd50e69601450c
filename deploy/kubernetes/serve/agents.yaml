apiVersion: apps/v1
kind: Deployment
metadata:
  name: loadline-serve-agent
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: loadline
      app.kubernetes.io/component: serve-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loadline
        app.kubernetes.io/component: serve-agent
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: loadline
          args:
            - agent
            - --join=loadline:7447
            - --credentials=/credentials/agent.pem
            - --label=node=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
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
