mtu: 1500
vlans:
  - {id: 10, gateway: 10.0.10.254/24, gateway6: "fd00:10::fe/64"}
  - {id: 20, gateway: 10.0.20.254/24, gateway6: "fd00:20::fe/64"}
  - {id: 30, subnet: 10.0.30.0/24}
  - {id: 40, gateway: 10.0.40.254/24, gateway6: "fd00:40::fe/64", vrf: other}
switches:
  - {name: leaf1, ports: [{spec: "iface:trunk", vlans: [10, 20]}]}
  - {name: leaf2, ports: [{spec: "iface:native", vlan: 30, vlans: [20]}]}
  - spine[1-2]
hosts:
  - {name: "h[1-2]", vlan: 10}
  - {name: h3, vlan: 20}
  - {name: h4, vlan: 30}
  - {name: h5, vlan: 40}
  - h6
links: [h1:leaf1, h2:leaf2, h3:leaf2, h4:leaf1, h5:leaf2, h6:leaf1, "leaf[1-2]:spine[1-2]"]
