hosts: 3
rules:
  - {name: third, host: h1, filter: udp dst port 5001, nth: 3, drop: true}
  - {name: damage, link: h2:s1, filter: udp dst port 5002, every: 5, burst: 2, corrupt: true}
  - {name: late, link: h1:s1, from: h1, filter: udp dst port 5003, nth: 4, delay: 2500us}
  - {name: copy, port: s1:h2, filter: udp dst port 5004, every: 4, mirror: h3}
