apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: loadline-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: loadline
      app.kubernetes.io/component: agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loadline
        app.kubernetes.io/component: agent
    spec:
      nodeSelector:
        loadline-agent: "true"
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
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
            - --join=loadline-coordinator:7447
            - --credentials=/credentials/agent.pem
            - --name=$(NODE_NAME)
            - --near=http://$(NODE_IP):8000
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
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
