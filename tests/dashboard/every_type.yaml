sources:
  orders: {path: orders.csv, settle: 0s}
jobs:
  greet:
    kind: command
    description: Says <i>hello</i>
    command: [echo, "Hello {{ who }}"]
    parameters:
      who: {type: string, default: world}
  break: {kind: command, shell: "exit 3", retry: {attempts: 2, delay: 0s}}
  extract:
    kind: command
    shell: echo '{"path":"/data/x"}' > "$TRIGGERHUB_OUTPUT"
    env: {FORMAT: parquet}
    parameters: &day {day: {type: string}}
  export: {kind: command, command: ["true"], parameters: *day}
  load: {kind: command, command: ["true"], parameters: *day}
  check: {kind: validation, source: orders, checks: [{range: {column: total, min: 0}}]}
triggers:
  nightly: {type: cron, job: extract, cron: "30 2 * * *", timezone: Europe/Berlin, map: {day: $.date}}
  hourly: {type: interval, job: greet, every: 1h}
  hook: {type: webhook, job: greet, map: {who: $.who}}
  by-hand: {type: manual, job: break, cooldown_seconds: 330}
  heard: {type: event, job: greet, events: ["order.*"], when: "$.total > 5"}
  changed: {type: data_change, job: check, cooldown_seconds: 0}
  ready:
    type: upstream
    job: load
    mode: and
    key: [day]
    upstreams:
      - {job: extract, map: {day: $.arguments.day}}
      - {job: export, map: {day: $.arguments.day}}
  both:
    type: composite
    job: greet
    triggers:
      approval: {type: manual}
      either: {type: composite, mode: or, triggers: {call: {type: webhook}, other: {type: manual}}}
