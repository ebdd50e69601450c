apiVersion: v1
kind: Service
metadata:
  name: loadline
spec:
  selector:
    app.kubernetes.io/name: loadline
    app.kubernetes.io/component: serve
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: fleet, port: 7447, targetPort: fleet}
