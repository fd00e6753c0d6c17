# 16 nodes of 8 accelerators. Each has 24 ports: 3 to each of the 7 others in its node, and one to
# each of 3 leaves. A chip is a host with its own switch.
link_defaults: {rate: 200G}
hosts: 128
switches:
  - chip[1-128]
  - leaf[1-3]
links:
  - ends: h[1-128]:chip[1-128] # within the chip, as wide as all of its ports
    blocks: 128
    rate: 4.8T
    delay: 0
  - ends: chip[1-128]:chip[1-128]/[1-3]
    blocks: 16
  - chip[1-128]:leaf[1-3]
