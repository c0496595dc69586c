# For a Prefect work pool: `prefect deploy --all`. The pool's workers need imgret installed, and the paths of the config.
name: imgret
prefect-version: 3.10.0
pull: []

deployments:
  - name: imgret
    entrypoint: imgret.flows.schedule.scheduled_flow
    parameters:
      config: /etc/imgret/imgret.toml
    schedules:
      - cron: "*/15 * * * *"
    work_pool:
      name: imgret
      job_variables:
        env:
          DO_NOT_TRACK: "1"
          PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"
