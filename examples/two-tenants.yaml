# Two tenants on one routed leaf-spine. Each has a subnet on each leaf, with IPv4 and IPv6.
# A tenant's subnets reach each other through their gateways. The tenants are in different VRFs, so
# nothing passes between them.
#
#     sumwire lab up examples/two-tenants.yaml
#     sumwire lab exec red1 -- ping -c 1 red3
#     sumwire lab exec red1 -- ping -c 1 blue1      # unreachable
#     sumwire lab run --hosts red1,red2,red3,red4 -- sumwire-perf allreduce

link_defaults: {rate: 1G}

vlans:
  - {id: 11, vrf: red, gateway: 10.1.1.254/24, gateway6: "fd00:1:1::fe/64"}
  - {id: 12, vrf: red, gateway: 10.1.2.254/24, gateway6: "fd00:1:2::fe/64"}
  - {id: 21, vrf: blue, gateway: 10.2.1.254/24, gateway6: "fd00:2:1::fe/64"}
  # Longer packets to this one get "too big", which shows path MTU discovery.
  - {id: 22, vrf: blue, gateway: 10.2.2.254/24, gateway6: "fd00:2:2::fe/64", mtu: 1500}

switches:
  - leaf[1-2]
  - spine[1-2]

# Each gets the next address of its VLAN: red1 has 10.1.1.1 and fd00:1:1::1.
hosts:
  - {name: "red[1-2]", vlan: 11}
  - {name: "red[3-4]", vlan: 12}
  - {name: "blue[1-2]", vlan: 21}
  - {name: "blue[3-4]", vlan: 22}

links:
  - red[1-2]:leaf1
  - red[3-4]:leaf2
  - blue[1-2]:leaf1
  - blue[3-4]:leaf2
  - leaf[1-2]:spine[1-2]
