# A stand-alone router: two access ports, and a trunk to a router outside.
#
#     sudo sumwired examples/router.yaml

vlans:
  - {id: 10, subnet: 10.1.0.0/24, gateway: 10.1.0.254}
  - {id: 20, subnet: 10.2.0.0/24, gateway: 10.2.0.254, gateway6: "fd00:2::fe/64"}
  - {id: 99, gateway: 192.0.2.0/31, gateway6: "fd00:99::/127", mtu: 1500}

switches:
  - name: s1
    ports:
      - {spec: "tap:left", vlan: 10}
      - {spec: "tap:right", vlan: 20, rate: 100M, delay: 1ms}
      - {spec: "tap:uplink", vlans: [10, 99]}

routes:
  - {to: default, via: 192.0.2.1}
  - {to: "::/0", via: "fd00:99::1"}
  - {to: 10.9.0.0/16, via: [10.1.0.8, 10.1.0.9]}
  - {to: 10.0.0.0/8, via: blackhole}

# A traffic generator that answers no ARP, and sends nothing from which to learn its port.
neighbours:
  - {address: 10.1.0.9, mac: "02:00:00:00:00:09"}
addresses:
  - {mac: "02:00:00:00:00:09", vlan: 10, port: left}
