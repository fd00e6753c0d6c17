# Sixteen ranks send to one, while a bystander sends to a rank that is idle. Compare:
#     sumwire sim bystander.yaml --workload workloads/bystander.yaml
#     sumwire sim bystander.yaml --workload workloads/bystander.yaml --pfc-dscp 11
jobs:
  - name: incast
    ranks: [0-15, 17]
    steps: [{name: incast, incast: 256K, root: 16, repeat: 8}]
  - name: bystander
    ranks: [16, 18]
    steps: [{name: message, send: 8M, from: 0, to: 1}]
