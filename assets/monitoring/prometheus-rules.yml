# Fires while a probe has an alert open. Name this file under rule_files in prometheus.yml.
# Metrics hold no address: the victim and the culprit are in the probe's --alert-log.
groups:
  - name: portglow
    rules:
      - alert: PortglowCritical
        expr: portglow_alerts_open{kind=~"flood|storm|link"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has an open {{ $labels.kind }} alert"
      - alert: PortglowWarning
        expr: portglow_alerts_open{kind=~"scan|sweep|loss|silent"} > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has an open {{ $labels.kind }} alert"
      - alert: PortglowInfo
        expr: portglow_alerts_open{kind=~"busy"} > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} has an open {{ $labels.kind }} alert"
