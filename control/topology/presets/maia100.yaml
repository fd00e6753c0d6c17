# 8 servers of 4 accelerators, which are joined in a square. Each also has one link to each of
# 3 planes. A chip is a host with its own switch.
link_defaults: {rate: 400G}
hosts: 32
switches:
  - chip[1-32]
  - plane[1-3]
links:
  - ends: h[1-32]:chip[1-32] # within the chip, as wide as all of its ports
    blocks: 32
    rate: 2T
    delay: 0
  - ends: chip[1-31/2]:chip[2-32/2] # 1 and 3 to 2 and 4
    blocks: 8
  - chip[1-32]:plane[1-3]
