apiVersion: batch/v1
kind: Job
metadata:
  name: loadline-coordinator
spec:
  template:
    spec:
      containers:
        - name: coordinator
          env:
            - name: ARM # the address of each node that is labelled loadline-agent=true
              value: vllm=http://192.0.2.1:8000,http://192.0.2.2:8000
            - name: AGENTS
              value: "2"
