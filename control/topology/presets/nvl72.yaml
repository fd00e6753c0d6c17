# One rack of 72 GPUs. Each has one link to each of 18 switches: 900 GB/s each way.
link_defaults: {rate: 400G}
hosts: 72
switches: plane[1-18]
links:
  - h[1-72]:plane[1-18]
