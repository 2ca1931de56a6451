# Applied by the released code, so it may only use what that knows.
secrets:
  warehouse: {env: WAREHOUSE_PASSWORD}
  service: {env: SERVICE_URL}
sources:
  orders: {path: orders.csv}
  stock: {path: stock.csv}
jobs:
  greet:
    kind: command
    command: [echo, "Hello {{ who }}"]
    parameters: {who: {type: string, default: nobody}}
  reveal:
    kind: command
    shell: printf %s "$PASSWORD" > revealed
    env: {PASSWORD: "{{ secrets.warehouse }}"}
  needs-repair: {kind: command, command: [cat, repaired]}
  hopeless: {kind: command, command: ["false"]}
  retried: {kind: command, command: [cat, repaired], retry: {attempts: 2, delay: 1h}}
  render: &calls-back
    kind: http
    url: "{{ secrets.service }}/render"
    json: {id: "{{ execution.id }}", token: "{{ callback.token }}"}
    outputs: {ticket: $.ticket}
    wait_for_callback: true
  render-alone: {<<: *calls-back, limits: {max_concurrency: 1}}
  render-at-once: {<<: *calls-back, url: "{{ secrets.service }}/render-at-once"}
  refresh:
    kind: http
    url: "{{ secrets.service }}/refresh"
    poll: {url: /state, every: 1s, success_when: $.done == true}
  check-orders: {kind: validation, source: orders, checks: [{unique: id}]}
  extract: &daily
    kind: external
    parameters: {day: {type: string}}
  export: *daily
  load: &by-day
    kind: command
    command: [echo, "{{ day }}"]
    parameters: {day: {type: string}}
  summarize: *by-day
triggers:
  hook: {type: webhook, job: greet, cooldown_seconds: 0, map: {who: $.who}}
  resting: {type: webhook, job: greet, cooldown_seconds: 1h, map: {who: $.who}}
  paused: {type: event, job: greet, events: [greeting], map: {who: $.who}, enabled: false, when_disabled: hold}
  yearly: {type: cron, job: greet, cron: "0 0 1 1 *", timezone: Europe/Berlin}
  monthly: {type: cron, job: summarize, cron: "0 0 1 * *", map: {day: $.date}, cooldown_seconds: 1h}
  archived-days: {type: cron, job: greet, cron: "0 0 1 * *"}
  gives-up: {type: manual, job: hopeless, pause_after_failures: 1}
  monthly-render: {type: cron, job: render, cron: "0 0 1 * *"}
  same-day:
    type: upstream
    job: load
    mode: and
    key: [day]
    upstreams:
      - {job: extract, map: {day: $.arguments.day}}
      - {job: export, map: {day: $.arguments.day}}
  any-day: {type: upstream, job: greet, mode: and, upstreams: [extract, export]}
  approved:
    type: composite
    job: greet
    triggers:
      request: {type: webhook, map: {who: $.who}}
      approval: {type: manual}
  orders-checked: {type: data_change, job: check-orders, every: 1h, cooldown_seconds: 0}
  orders-rendered: {type: data_change, job: render, source: orders, every: 1h, cooldown_seconds: 0}
  stock-moved: {type: data_change, job: greet, source: stock, every: 1h, cooldown_seconds: 0}
---
namespace: sales
jobs:
  forecast: {kind: command, command: [echo, sunny]}
triggers:
  by-hand: {type: manual, job: forecast}
