switch_defaults:
  qos:
    default: {weight: 1}
    tc1: {dscp: 10, weight: 3, ecn_min: 20000, ecn_max: 20000}
    tc5: {dscp: 46, strict: true, buffer: 10000}
mtu: 1500
hosts: 2
links: [{ends: h2:s1, rate: 100M}]
