apiVersion: batch/v1
kind: Job
metadata:
  name: loadline-coordinator
spec:
  # A pod that is evicted or killed is replaced, and resumes the sweep in its folder.
  # loadline's own verdicts (FAILED, INVALID, a missed gate) are final.
  backoffLimit: 3
  podFailurePolicy:
    rules:
      - action: Ignore # an eviction does not count towards backoffLimit
        onPodConditions: [{type: DisruptionTarget}]
      - action: FailJob
        onExitCodes: {operator: In, values: [1, 2, 3]}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loadline
        app.kubernetes.io/component: coordinator
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: loadline
          args:
            - sweep
            - --arm=$(ARM)
            - --goodput=ttft:500,tpot:50
            - --out=/results/sweep
            - --listen=:7447
            - --agents=$(AGENTS)
            - --join-timeout=10m
            - --ready-check-timeout-sec=600
            - --credentials=/credentials/coordinator.pem
          env:
            - name: ARM
              value: vllm=http://vllm:8000
            - name: AGENTS
              value: "1"
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: loadline-engine, key: api-key, optional: true}
          ports:
            - {name: fleet, containerPort: 7447}
          readinessProbe:
            grpc: {port: 7447}
            periodSeconds: 2
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /credentials, readOnly: true}
            - {name: results, mountPath: /results}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: credentials
          secret: {secretName: loadline-coordinator, defaultMode: 0440}
        - name: results
          persistentVolumeClaim: {claimName: loadline-results}
        - name: scratch
          emptyDir: {}
