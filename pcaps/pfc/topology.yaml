mtu: 1500
switches:
  - name: s1
    pfc_dscp: 26
    qos: {tc3: {buffer: 10000}}
    ports:
      - {name: a, spec: "tap:a"}
      - {name: b, spec: "tap:b"}
      - {name: c, spec: "tap:c", rate: 100M}
