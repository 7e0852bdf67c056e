apiVersion: apps/v1
kind: Deployment
metadata:
  name: smelt
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: smelt}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: smelt}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      # A Service named smelt would otherwise set SMELT_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: smeltd
          image: smelt
          args: [--config, /etc/smelt/smeltd.conf]
          envFrom:
            - secretRef: {name: smelt-tier} # SMELT_TIER and its credentials
          ports:
            - {name: rpc, containerPort: 7070}
            - {name: http, containerPort: 9464}
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 8Gi}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            failureThreshold: 6
          lifecycle:
            # The Service stops sending new clients before SIGTERM starts the drain.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/smelt}
            - {name: config, mountPath: /etc/smelt, readOnly: true}
            - {name: tls, mountPath: /run/smelt/tls, readOnly: true}
            - {name: tokens, mountPath: /run/smelt/tokens, readOnly: true}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 24Gi}
        - name: config
          configMap: {name: smelt}
        - name: tls
          secret: {secretName: smelt-tls, defaultMode: 0440}
        - name: tokens
          secret: {secretName: smelt-tokens, defaultMode: 0440}
