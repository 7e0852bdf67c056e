apiVersion: v1
kind: Service
metadata:
  name: smelt
spec:
  selector: {app.kubernetes.io/name: smelt}
  ports:
    - {name: rpc, port: 7070, targetPort: rpc}
