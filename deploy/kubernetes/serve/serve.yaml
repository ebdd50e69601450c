apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: loadline
spec:
  replicas: 1 # one process owns the data folder
  serviceName: loadline
  selector:
    matchLabels:
      app.kubernetes.io/name: loadline
      app.kubernetes.io/component: serve
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loadline
        app.kubernetes.io/component: serve
    spec:
      terminationGracePeriodSeconds: 60 # to seal the runs under way
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: loadline
          args:
            - serve
            - --data=/data
            - --http=:7448
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --allow-target=$(TARGETS)
            - --listen=:7447
            - --credentials=/credentials/coordinator.pem
            - --local-agents=0
          env:
            - name: TARGETS # all that runs may reach, with commas between
              value: http://vllm:8000
            - name: LOADLINE_TOKEN
              valueFrom:
                secretKeyRef: {name: loadline-tokens, key: token}
            - name: LOADLINE_VIEW_TOKEN
              valueFrom:
                secretKeyRef: {name: loadline-tokens, key: view-token, optional: true}
          ports:
            - {name: https, containerPort: 7448}
            - {name: fleet, containerPort: 7447}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: credentials, mountPath: /credentials, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: loadline-tls, defaultMode: 0440}
        - name: credentials
          secret: {secretName: loadline-coordinator, defaultMode: 0440}
        - name: scratch
          emptyDir: {}
  # The claim outlives the StatefulSet. SQLite needs a block volume, not a network file system.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
