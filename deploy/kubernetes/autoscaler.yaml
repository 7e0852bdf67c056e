# Needs an adapter that serves Prometheus's figures as custom metrics.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: smelt
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: smelt}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: Pods
      pods:
        metric: {name: smelt_queue_depth}
        target: {type: AverageValue, averageValue: "4"}
  behavior:
    # A pod takes its local cache with it.
    scaleDown: {stabilizationWindowSeconds: 600}
