# Chosen faults, at chosen times. The same file serves a lab and a simulation.
#
#     sumwire sim examples/scripted-faults.yaml allreduce -b 64M -e 64M

link_defaults: {rate: 1G, delay: 5us}

switch_defaults:
  qos:
    tc1: {dscp: [8, 10], weight: 1, buffer: 256K}

switches:
  - leaf[1-2]
  - spine[1-2]
hosts: 4
links:
  - {ends: "h[1-4]:leaf[1-2]", blocks: 2}
  - leaf[1-2]:spine[1-2]

trees:
  - {name: reserved, hosts: "h[1-4]", lanes: 16}

rules:
  - {name: third-chunk, host: h3, filter: chunk, nth: 3, drop: true}
  - {name: bursts, link: "leaf1:spine1", from: leaf1, share: 0.1%, burst: 4, drop: true}

script:
  - {at: 100ms, do: "link set leaf1:spine1 --down"}
  - {at: 300ms, do: "link set leaf1:spine1 --up"}
