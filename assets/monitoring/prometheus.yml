# Scrapes portglow probes. Use it as it is, or copy the job into your own prometheus.yml.
scrape_configs:
  - job_name: portglow
    scrape_interval: 15s
    static_configs:
      # One line for each probe's --metrics address.
      - targets:
          - 127.0.0.1:9876
