# One rack of 64 accelerators on Ethernet. Each has one link to each of 8 switches.
link_defaults: {rate: 400G}
hosts: 64
switches: plane[1-8]
links:
  - h[1-64]:plane[1-8]
