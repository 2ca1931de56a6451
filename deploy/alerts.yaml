# Alert rules for Prometheus: list this file under `rule_files`, and scrape the hub as the job `triggerhub`.
groups:
  - name: triggerhub
    rules:
      - alert: TriggerHubDown
        expr: max(up{job="triggerhub"}) == 0 or absent(up{job="triggerhub"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: The hub or its database does not answer.}

      - alert: TriggerHubRoleMissing
        expr: max by (role) (triggerhub_processes) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No {{ $labels.role }} process is running."}

      - alert: TriggerHubSchedulerLate
        expr: max(triggerhub_scheduler_lateness_seconds) > 60
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Something has been due for {{ $value | humanizeDuration }}."}

      - alert: TriggerHubBacklogOld
        expr: max(triggerhub_backlog_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "An execution has waited {{ $value | humanizeDuration }} for a worker."}

      - alert: TriggerHubLedgerNearlyFull
        expr: max(triggerhub_ledger_used_ratio) > 0.8
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "The ledger stays {{ $value | humanizePercentage }} full."}

      - alert: TriggerHubDeadLetters
        expr: max(triggerhub_dead_letters) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} executions need a person."}

      - alert: TriggerHubJobFailing
        expr: max by (job_namespace, job_name) (triggerhub_job_failing) == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The last execution of {{ $labels.job_namespace }}:{{ $labels.job_name }} failed."}

      - alert: TriggerHubJobOverdue
        expr: max by (job_namespace, job_name) (triggerhub_job_overdue) == 1
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.job_namespace }}:{{ $labels.job_name }} has not succeeded when expected."}
