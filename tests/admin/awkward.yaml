# Every type and kind, with the values that a form could lose: spelled-out defaults, empty things, line breaks,
# markup, and text that looks like another type.
secrets:
  key: {value: "s3cret"}
sources:
  file:
    path: orders.csv
    description: "<b>Two</b>\r\nlines </textarea>"
    delimiter: "\t"
    encoding: utf-8
    header_row: 0
    sample: 0.5
    null_values: ["", "NA", " "]
    pad_short_rows: false
    decimal: ","
    types: {"a.b": integer, "when": date}
  bare: {path: x.csv, null_values: [], where: null, types: {}}
  database: {url: "postgresql://u:{{ secrets.key }}@127.0.0.1/db", query: "\nSELECT 1\n", sample: 500, timeout: 90}
calendars:
  bank: {holidays: GB-ENG, dates: [2027-12-24]}
pools:
  shared: {size: 2, rate: 10/m}
jobs:
  pooled: {kind: command, command: [echo], pool: shared, parameters: {who: {default: a}, file: {type: array, default: []}}}
  sign-off: {kind: approval, message: "Publish <b>now</b>?"}
  ask: {kind: approval, message: "Go?", approvers: finance, expect_by: {cron: "0 7 * * *", except: [bank]}}
  plain: {kind: command, command: [echo, "", " two  words ", "a\nb", "5", '"quoted"'], env: {A: "", "B.C": "true"}}
  script: {kind: command, shell: "echo a\r\necho b\n", limits: {}, retry: {attempts: 1, delay: 1s}, idempotent: false}
  typed:
    kind: command
    command: ["true"]
    source: file
    parameters:
      text: {type: string, default: "5", enum: ["5", "true", "", "null", "[x", "é"]}
      empty: {default: ""}
      nothing: {type: string, default: null}
      count: {type: integer, default: 1}
      ratio: {type: number, default: 1.0}
      flag: {type: boolean, default: false}
      things: {type: array, default: []}
      type: {type: object, default: {b: 1, a: [null]}, description: A thing}
  request:
    kind: http
    url: http://127.0.0.1:1/x
    method: POST
    headers: {X-A: "1"}
    json: {id: "{{ execution.id }}", n: 1, none: null, text: "a\nb"}
    outputs: {id: $.id, more: {path: $.more, optional: true}}
    poll: {url: "http://127.0.0.1:1/{{ outputs.id }}", every: 10s, success_when: "$.done == true"}
  callback: {kind: http, url: "http://127.0.0.1:1/", json: "{{ callback.url }}", wait_for_callback: true}
  function: {kind: python, function: "a.b:c", python: .venv/bin/python, django: a.settings, env: {A: 1}}
  task: {kind: celery, task: a.b, backend: false, args: [1, "1", null, {}, ""], kwargs: {}, queue: celery}
  tell: {kind: notify, urls: "json://127.0.0.1:1", title: "", message: "Hello\n", retry: {}}
  outside: {kind: external, expect_every: 1h}
  check:
    kind: validation
    source: file
    parameters: {least: {type: integer, default: 1}, allowed: {type: array, default: [a]}}
    checks:
      - not_null: id
      - {unique: [a, b], name: pair, where: a > 0}
      - not_null: [id]
      - range: {column: total, min: 0, max: 9.5}
      - range: {column: code, min: "5"}
      - accepted_values: {column: status, values: [open, 1, "1", true]}
      - accepted_values: {column: status, values: "{{ allowed }}"}
      - pattern: {column: code, regex: "[0-9]+"}
      - row_count: {min: "{{ least }}", max: 10}
      - freshness: {column: at, max_age: 6h}
      - schema: {columns: [a, b], exact: false}
      - schema: {columns: {a: integer}, exact: true}
      - sql: "SELECT *\nFROM source"
triggers:
  calm: {type: manual, job: pooled, per: [who], debounce: 30}
  many: {type: manual, job: pooled, batch: {wait: 1m, collect: [file]}}
  nightly:
    type: cron
    job: typed
    cron: "30 2 * * *"
    timezone: UTC
    catch_up: latest
    enabled: false
    arguments: {text: "true", count: 2, flag: true, things: ["a"], empty: ""}
    map: {nothing: {path: $.date, optional: true}}
    cooldown_seconds: 0.5
    cooldown_on_failure: true
    when_disabled: refuse
    window: {from: "00:00", to: "06:00", days: [sun, mon]}
  each: {type: upstream, job: plain, for_each: $.items, upstreams: [{job: ask, wait: all}]}
  often: {type: interval, except: bank, job: plain, every: 90, jitter: 1s, window: {}, limits: {max_runs_per_day: 5}, when: null}
  changed: {type: data_change, job: typed, columns: [], thresholds: {row_count: 0, null_rate: false, schema: true}}
  landed:
    type: file
    job: plain
    path: "s3://bucket/in box/**/*.csv"
    storage: {secret: "{{ secrets.key }}", anon: false, client_kwargs: {region_name: "1"}}
    pattern: '(?P<day>\d+)\.csv'
    settle: 0
    existing: skip
  added: {type: rows, job: typed, id: "order id", cursor: "1", look_back: 90, existing: run}
  heard: {type: event, job: plain, events: "a.*", namespaces: ["*"], when: "$.a == 'b'", cooldown_on_failure: false}
  by-hand: {type: manual, job: plain, description: "", arguments: {}}
  hook:
    type: webhook
    job: typed
    auth: {scheme: hmac, secret: key, tolerance: 5m}
    payload: {format: json, content_types: application/json, max_bytes: 0, map: {text: $.t}}
    path: a/b
  chained:
    type: upstream
    job: typed
    mode: and
    key: text
    upstreams:
      - {job: plain, statuses: [stopped, success], map: {text: $.a}}
      - {job: script, statuses: [success], map: {text: $.a}}
  joined:
    type: composite
    job: plain
    mode: and
    triggers:
      approval: {type: webhook, auth: token, enabled: true}
      inner:
        type: composite
        mode: or
        triggers:
          deep: {type: composite, triggers: {tick: {type: cron, cron: "@daily", enabled: false}}}
          after: {type: upstream, upstreams: [script]}
