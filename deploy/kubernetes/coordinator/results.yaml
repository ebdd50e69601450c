apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: loadline-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
