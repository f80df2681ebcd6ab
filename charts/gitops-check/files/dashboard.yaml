# The Grafana dashboard. templates/dashboard.yaml fills in the release's own label matchers, and makes it JSON.
schemaVersion: 39
tags: [argocd, gitops-check]
time: {from: now-24h, to: now}
refresh: 1m
templating:
  list:
    - {name: datasource, label: Data source, type: datasource, query: prometheus}
    - name: project
      label: Project
      type: query
      datasource: &source {type: prometheus, uid: "${datasource}"}
      query: label_values(gitops_check_audit_project_applications{OWN}, project)
      refresh: 2
      sort: 1
      multi: true
      includeAll: true
      allValue: ".*"
      current: {text: All, value: $__all}
panels:
  - id: 1
    title: Ready replicas
    type: stat
    gridPos: {x: 0, "y": 0, w: 6, h: 4}
    datasource: *source
    targets:
      - {refId: A, instant: true, expr: 'sum(gitops_check_ready{OWN}) or vector(0)'}
    fieldConfig:
      defaults:
        thresholds: {mode: absolute, steps: [{color: red, value: null}, {color: green, value: 1}]}
  - id: 2
    title: Broken Applications
    description: Those with an error, with an error that a setting lowers, or that fail in Argo CD, in the last audit.
    type: stat
    gridPos: {x: 6, "y": 0, w: 6, h: 4}
    datasource: *source
    targets:
      - refId: A
        instant: true
        # With no audit it shows no data, not 0.
        expr: >-
          count(count by (kind, application) (gitops_check_audit_broken{OWN, project=~"$project"}))
          or 0 * max(gitops_check_audit_finished_timestamp_seconds{OWN} > 0)
    fieldConfig:
      defaults:
        thresholds: {mode: absolute, steps: [{color: green, value: null}, {color: orange, value: 1}]}
  - id: 3
    title: Since the last audit
    type: stat
    gridPos: {x: 12, "y": 0, w: 6, h: 4}
    datasource: *source
    targets:
      - {refId: A, instant: true, expr: 'time() - max(gitops_check_audit_finished_timestamp_seconds{OWN} > 0)'}
    fieldConfig:
      defaults:
        unit: s
        thresholds: {mode: absolute, steps: [{color: text, value: null}]}
  - id: 4
    title: Until the certificate ends
    type: stat
    gridPos: {x: 18, "y": 0, w: 6, h: 4}
    datasource: *source
    targets:
      - {refId: A, instant: true, expr: 'min(gitops_check_certificate_expiry_timestamp_seconds{OWN}) - time()'}
    fieldConfig:
      defaults:
        unit: s
        thresholds: {mode: absolute, steps: [{color: red, value: null}, {color: green, value: 259200}]}
  - id: 5
    title: Who is broken
    description: A project with no row in the state "error" or "lowered" is ready to be enforced.
    type: table
    gridPos: {x: 0, "y": 4, w: 14, h: 9}
    datasource: *source
    targets:
      - refId: A
        instant: true
        format: table
        expr: max by (project, kind, application, rule, state) (gitops_check_audit_broken{OWN, project=~"$project"})
    transformations:
      - id: organize
        options:
          excludeByName: {Time: true, Value: true}
          indexByName: {project: 0, application: 1, kind: 2, rule: 3, state: 4}
    options:
      sortBy: [{displayName: project}]
  - id: 6
    title: Broken by project
    type: timeseries
    gridPos: {x: 14, "y": 4, w: 10, h: 9}
    datasource: *source
    targets:
      - refId: A
        legendFormat: "{{project}}"
        expr: >-
          count by (project)
          (count by (project, kind, application) (gitops_check_audit_broken{OWN, project=~"$project"}))
    fieldConfig:
      defaults: {min: 0, decimals: 0}
  - id: 7
    title: Denials by rule
    description: In the chosen time, without dry runs. Each retry of a controller counts.
    type: table
    gridPos: {x: 0, "y": 13, w: 8, h: 9}
    datasource: *source
    targets:
      - refId: A
        instant: true
        format: table
        # A series is born at its first denial, which increase() would miss.
        expr: >-
          sum by (project, rule, outcome) (
          max_over_time(gitops_check_denials_total{OWN, project=~"$project", dry_run="false"}[$__range])
          unless gitops_check_denials_total{OWN} offset $__range
          or round(increase(gitops_check_denials_total{OWN, project=~"$project", dry_run="false"}[$__range]))
          ) > 0
    transformations:
      - id: organize
        options:
          excludeByName: {Time: true}
          indexByName: {rule: 0, project: 1, outcome: 2, Value: 3}
          renameByName: {Value: requests}
    options:
      sortBy: [{displayName: requests, desc: true}]
  - id: 8
    title: Unverified share
    description: What could not be checked, and was admitted all the same.
    type: timeseries
    gridPos: {x: 8, "y": 13, w: 8, h: 9}
    datasource: *source
    targets:
      - refId: A
        legendFormat: of the requests
        expr: >-
          sum(rate(gitops_check_admissions_total{OWN, outcome="unverified"}[$__rate_interval]))
          / (sum(rate(gitops_check_admissions_total{OWN, outcome!="skipped"}[$__rate_interval])) > 0)
      - refId: B
        legendFormat: of the audited Applications
        expr: >-
          sum(gitops_check_audit_applications{OWN, verdict="unverified"})
          / (sum(gitops_check_audit_applications{OWN}) > 0)
    fieldConfig:
      defaults: {unit: percentunit, min: 0}
  - id: 9
    title: Time to answer
    type: timeseries
    gridPos: {x: 16, "y": 13, w: 8, h: 9}
    datasource: *source
    targets:
      - refId: A
        legendFormat: median
        expr: histogram_quantile(0.5, sum by (le) (rate(gitops_check_admission_seconds_bucket{OWN}[$__rate_interval])))
      - refId: B
        legendFormat: 99th percentile
        expr: histogram_quantile(0.99, sum by (le) (rate(gitops_check_admission_seconds_bucket{OWN}[$__rate_interval])))
    fieldConfig:
      defaults: {unit: s, min: 0}
