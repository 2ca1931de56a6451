# What `make run` serves. Edit it, and load it again with: .venv/bin/triggerhub apply examples/demo.yaml
sources:
  orders: {path: orders.csv}

jobs:
  heartbeat:
    kind: command
    command: [echo, "Alive at {{ time }}"]
    parameters:
      time: {type: string}

  flaky-sync:
    kind: command
    shell: echo "The warehouse does not answer." >&2; exit 1

  deploy:
    kind: command
    command: [echo, "Deploying {{ version }}"]
    parameters:
      version: {type: string, pattern: "v[0-9.]+"}

  validate-orders:
    kind: validation
    source: orders
    checks:
      - not_null: id
      - unique: id
      - range: {column: total, min: 0}
      - accepted_values: {column: status, values: [open, paid, shipped]}

  # A pipeline: extract and export-crm, then load, then report.
  extract:
    kind: command
    shell: |
      echo "Extracting $TRIGGERHUB_ARG_DAY"
      echo '{"path": "orders.parquet"}' > "$TRIGGERHUB_OUTPUT"
    parameters: &day
      day: {type: string}
  export-crm:
    kind: command
    shell: sleep 8; echo "Exported $TRIGGERHUB_ARG_DAY"
    parameters: *day
  load:
    kind: command
    command: [echo, "Loading {{ file }} for {{ day }}"]
    parameters:
      <<: *day
      file: {type: string}
  report:
    kind: command
    command: [echo, "Report for {{ day }}"]
    parameters: *day
    expect_every: 10m

  # To send mail or reach Slack, make this `kind: notify` with `urls` and `message`: see docs/reference/jobs/notify.md.
  tell-someone:
    kind: command
    command: [echo, "ALERT: {{ message }} See {{ url }}"]
    parameters:
      message: {type: string}
      url: {type: string}

triggers:
  every-five-seconds:
    type: interval
    job: heartbeat
    every: 5s
    map: {time: $.scheduled_time}

  keeps-failing:  # Rests for 10 s after its first failure, then 20 s, 40 s, and so on.
    type: interval
    job: flaky-sync
    every: 2s
    cooldown_seconds: 10
    max_cooldown: 600

  release:
    type: webhook
    job: deploy
    cooldown_seconds: 30
    map: {version: $.version}

  orders-changed:  # To see it fire: echo "999,-5,paid" >> examples/orders.csv
    type: data_change
    job: validate-orders
    every: 5s
    cooldown_seconds: 10

  extract-often:
    type: cron
    job: extract
    cron: "* * * * *"
    map: {day: $.date}
  export-often:
    type: cron
    job: export-crm
    cron: "* * * * *"
    map: {day: $.date}
  load-when-ready:
    type: upstream
    job: load
    mode: and
    key: [day]
    upstreams:
      - {job: extract, map: {day: $.arguments.day, file: $.outputs.path}}
      - {job: export-crm, map: {day: $.arguments.day}}
  report-after-load:
    type: upstream
    job: report
    upstreams:
      - {job: load, map: {day: $.arguments.day}}

  alert:
    type: event
    job: tell-someone
    events: [execution.failed, execution.uncertain, "*.overdue"]
    map: {message: $.message, url: $.url}
