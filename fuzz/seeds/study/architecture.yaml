name: Seed
subject:
  architecture:
    components:
      db: &db { utility: 2 }
      cache: *db
      api: { utility: 6, count: "${n}", requires: [db] }
    failures: { crash: 3, stuck: 1 }
    detection: { uniform: { min: 5s, max: 30s } }
    repairs:
      restart: { fixes: [crash], takes: { lognormal: { median: 40s, sigma: 0.5 } }, fails: 0.2, retries: 2, backoff: { first: 10s, factor: 2 }, escalate: redeploy }
      redeploy: { fixes: [crash, stuck], takes: logged }
candidates:
  planner: [static, utility]
  n: { from: 1, to: 3, step: 2 }
environments:
  a: { model: { inter_arrival: { exponential: { mean: 6h } }, group_size: 2, downtime: 1m }, scale: 2, spectrum: true }
duration: 3d
runs: 30
seed: 7
minimize: lost_utility + 50 * n
require: ["mean(recovery_time) <= 30m"]
