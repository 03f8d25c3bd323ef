# For a Prometheus on the network of docker-compose.yml, where a service's name resolves to all its containers.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: cronengine-notify
    dns_sd_configs:
      - { names: [worker], type: A, port: 9464 }
      - { names: [admin], type: A, port: 3000 }
