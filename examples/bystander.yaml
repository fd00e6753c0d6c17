# A fabric for workloads/bystander.yaml: 17 hosts on one leaf and two on the other. The way between
# the leaves has room for both flows, so only h18's own link is congested. See docs/qos.md.
switches: [leaf1, leaf2, spine1]
hosts: 19
link_defaults: {rate: 100G, delay: 1us}
links:
  - h[1-17]:leaf1
  - h[18-19]:leaf2
  - {ends: leaf1:spine1, rate: 400G}
  - {ends: leaf2:spine1, rate: 400G}
