mtu: 1500
switches:
  - ports: [{spec: 'iface:p10', vlan: 10}, {spec: 'iface:p20', vlan: 20}]
vlans:
  - {id: 10, gateway: 10.0.10.254/24, gateway6: "fd00:10::fe/64"}
  - {id: 20, gateway: 10.0.20.254/24, gateway6: "fd00:20::fe/64", mtu: 1300}
routes:
  - {to: '192.0.2.0/24', via: '10.0.20.9'}
  - {to: '2001:db8::/32', via: 'fd00:20::9'}
  - {to: '192.0.2.128/25', via: 'blackhole'}
  - {to: '2001:db8:bad::/48', via: 'blackhole'}
