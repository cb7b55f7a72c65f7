# For a Prometheus with no operator: add this entry to scrape_configs. One that
# already follows the annotation prometheus.io/scrape needs no more.
- job_name: kubemoor
  # The reporter's series name the node that they are about.
  honor_labels: true
  kubernetes_sd_configs:
    - role: pod
      selectors: [{role: pod, label: app.kubernetes.io/name=kubemoor}]
  relabel_configs:
    - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
    - {source_labels: [__meta_kubernetes_pod_node_name], target_label: node}
