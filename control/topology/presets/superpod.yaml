# The scale-out network of 1,024 GPUs: 4 units of 32 nodes of 8. The nth GPU of every node is on
# rail n, and a unit has one leaf for each rail. Every switch has 64 ports.
link_defaults: {rate: 400G}
hosts: 1024
switches:
  - leaf[1-32]
  - spine[1-16]
links:
  - ends: h[1-1024]:leaf[1-32] # 32 down
    blocks: 4
    rails: 8
  - leaf[1-32]:spine[1-16]/[1-2] # 32 up
