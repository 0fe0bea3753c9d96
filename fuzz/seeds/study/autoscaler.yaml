subject:
  autoscaler:
    manifest:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: { name: shop }
      spec:
        scaleTargetRef: { kind: Deployment, name: shop }
        maxReplicas: 9
        metrics: [{ type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 50 } } }]
        behavior: { scaleDown: { policies: [{ type: Pods, value: 1, periodSeconds: 60 }] } }
    cpu_request: 500m
    cpu_per_request: 20ms
    startup: 10s
candidates:
  target: [50, 80]
environments:
  day: { load: { rate: 100 }, model: grid5000 }
minimize: replica_hours
