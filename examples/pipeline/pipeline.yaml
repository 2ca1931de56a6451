# The daily sales report. `make pipeline` serves it, and docs/pipeline.md walks through it.
calendars:
  bank: {holidays: GB-ENG}

pools:
  warehouse: {size: 2, description: The warehouse takes two writers at a time.}

sources:
  partner-orders: {path: data/inbox/*.csv}

jobs:
  check-file:
    kind: validation
    source: partner-orders
    file: "{{ file }}"
    parameters: {day: &day {type: string, pattern: '\d{4}-\d\d-\d\d'}, file: {type: string}}
    checks:
      - not_null: [id, product, quantity]
      - unique: id
      - range: {column: quantity, min: 1}
  load-file:
    kind: python
    function: steps:load_file
    parameters: {day: *day, file: {type: string}}
    pool: warehouse

  list-tables:
    kind: python
    function: steps:list_tables
    parameters: {day: *day}
  load-table:
    kind: python
    function: steps:load_table
    parameters: {day: *day, table: {type: string}}
    pool: warehouse

  build-report:
    kind: python
    function: steps:build_report
    parameters: {day: *day}
  sign-off:
    kind: approval
    message: "Publish the report of {{ day }}? It has {{ orders }} orders, worth £{{ revenue }}."
    parameters: {day: *day, orders: {type: integer}, revenue: {type: integer}}
  publish:
    kind: python
    function: steps:publish
    parameters: {day: *day}
    expect_by: {cron: "0 10 * * mon-fri", timezone: Europe/London, except: [bank]}

  # To reach mail, Slack or PagerDuty, make this a `notify` job: see docs/pipeline.md.
  tell-team:
    kind: python
    function: steps:tell_team
    parameters: {message: {type: string}, url: {type: string}}

triggers:
  file-landed:
    type: file
    job: check-file
    pattern: 'orders_(?P<day>[\d-]+)\.csv'
    map: {file: $.path, day: $.match.day}
    existing: run
    every: 1s
    settle: 1s
  file-checked:
    type: upstream
    job: load-file
    upstreams: [check-file]
    map: {file: $.arguments.file, day: $.arguments.day}

  nightly:
    type: cron
    job: list-tables
    cron: "0 4 * * mon-fri"
    timezone: Europe/London
    except: [bank]
    map: {day: $.date}
  each-table:
    type: upstream
    job: load-table
    upstreams: [list-tables]
    for_each: $.outputs.tables
    map: {table: $.item, day: $.event.arguments.day}

  day-loaded:
    type: upstream
    job: build-report
    mode: and
    key: [day]
    upstreams: [load-file, {job: load-table, wait: all}]
    map: {day: $.arguments.day}
  report-built:
    type: upstream
    job: sign-off
    upstreams: [build-report]
    map: {day: $.arguments.day, orders: $.outputs.orders, revenue: $.outputs.revenue}
  approved:
    type: upstream
    job: publish
    upstreams: [sign-off]
    map: {day: $.arguments.day}

  alert:
    type: event
    job: tell-team
    events: [execution.failed, execution.uncertain, trigger.failed, "*.overdue", approval.requested]
    map: {message: $.message, url: $.url}
