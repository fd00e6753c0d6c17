hosts: 8
mtu: 1280
