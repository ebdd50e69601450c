apiVersion: v1
kind: Service
metadata:
  name: loadline-coordinator
spec:
  selector:
    app.kubernetes.io/name: loadline
    app.kubernetes.io/component: coordinator
  ports:
    - {name: fleet, port: 7447, targetPort: fleet}
