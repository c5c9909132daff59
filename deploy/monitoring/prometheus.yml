global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: millrace
    # Every api reports the whole system, so one target is enough. The rules and the dashboard allow several.
    static_configs:
      - targets: ["127.0.0.1:8096"]
    basic_auth:
      username: admin
      # Beside this file, holding the API's password.
      password_file: millrace-password
