# 16 racks of 36 GPUs, in 18 planes. A rack has one leaf in each plane: leaf1 to leaf18 are the
# first rack's. A plane has 9 spines: spine1, spine19, spine37... are the first plane's.
link_defaults: {rate: 400G}
hosts: 576
switches:
  - leaf[1-288]
  - spine[1-162]
links:
  - ends: h[1-576]:leaf[1-288] # 36 down, to the hosts of its rack
    blocks: 16
  - ends: leaf[1-288]:spine[1-162]/[1-4] # 36 up, 4 to each spine of its plane
    rails: 18
