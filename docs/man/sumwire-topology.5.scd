sumwire-topology(5) "" "Sumwire"

# NAME

sumwire-topology - switches, hosts, links, VLANs and rules of a Sumwire fabric

# DESCRIPTION

A topology is a preset or a YAML file. *sumwire topo check* names the line of a
file's first fault, and *sumwire config show* prints a running fabric in this
format.

*sumwire config apply* changes a running fabric to match a file. It cannot change
which switches, hosts, links and daemons there are, a switch's address, the mtu
or the seed.

# PRESETS

```
star:hosts=8
leaf-spine:leaves=4,spines=2,hosts=8
fat-tree:k=4
planes:planes=4,hosts=8
torus:x=4,y=4
nvl72
nvl576
eth-x
superpod
dgx-h100:nodes=4
dgx-b200:nodes=4
gaudi3:nodes=16
maia100
```

The numbers are examples, and only nodes may be left out.
Hosts are h1, h2 and so on, with ranks from 0 and addresses from 198.18.0.1.
A leaf-spine also takes links=2, and a torus z=4 and wrap=off. Those without numbers are
files in share/sumwire/presets.

# KEYS

Every key at the top level is optional. A switch, host, link, port, VLAN or daemon
is a mapping, or just the value of its first key. Keys that start with x- are ignored, and any other
unknown key is an error.

*version*, *mtu*, *seed*
	The format's version, 1; the largest IP packet, 9000; the seed, 1.

*switches*
	A list, or a number. A switch has a *name*, an IPv4 *address* to which ranks
	send, *ports*, *ageing*, *tree_buffers*, *tree_quota*, and the settings among
	the fabric options of *sumwire*(1), with \_ for -.

*hosts*
	A list in the order of ranks, or a number. A host has a *name*, a *vlan*, tagged
	*vlans*, an *address* such as 10.0.0.1, an *address6*, and the settings of its NIC.
	By default it gets the next addresses of its VLAN's subnets. Only a lab or a
	simulation can hold hosts.

*links*
	A list. A link has *ends*, such as h1:s1, [h1, s1] or left:right/2 for a second
	one, and *rate*, *delay*, *jitter*, *loss*, *duplicate*, *mtu* and *up*. Where
	there is one switch, a host that no link names is linked to it.

*vlans*
	A list. A VLAN has an *id*, a *subnet* and a *gateway*, the same for IPv6 as
	*subnet6* and *gateway6*, a *vrf* and an *mtu*. One with a gateway is routed to the
	others of its VRF, and one without is isolated. No two subnets overlap.

*routes*
	A list of static routes, with *to*, a prefix or default; *via*, one or more next
	hops or blackhole; *vrf*; and for a link-local next hop its *vlan*.

*neighbours*
	A list of static ARP and neighbour entries, with *address* and *mac*.

*addresses*
	A list of static MAC addresses, with *mac*, *vlan*, *switch* and *port*.

*trees*
	A list of reserved trees, with *name*, *hosts* and *lanes*.

*rules*
	A list. A rule has a *name*; a *link*, maybe *from* one end, or a *port* or a *host*,
	maybe with a *direction*; maybe a *filter*, as in *pcap-filter*(7); maybe *nth*, *every*
	or *share*, and a *burst*; and one of *drop*, *delay*, *corrupt* and *mirror*.

*script*
	A list of steps, with a time *at* which to *do* a command of *sumwire*(1).

*groups*
	A list of static multicast groups, with *address*, *vlan* and *members*.

*daemons*
	A list, for a fabric on several machines. A daemon has a *name*, a *socket* and
	*manager*, which is true for the first unless another says so. Each switch then
	names its *daemon*, and a link between two daemons has *devices*: a port's spec
	for each end.

*calibration*
	What *sumwire sim --calibrated* uses: *call_overhead*, *delay*, *link_efficiency*,
	*staging_buffer*, *reduce_overhead* and *reduce_rate*.

*switch_defaults*, *link_defaults*
	Keys for all the switches or links that do not set them.

# CLASSES

The setting *qos* maps the classes tc0 to tc7, default, trimmable, trimmed, priority,
reduce, feedback and transit to *dscp*, *weight*, *strict*, *buffer*, *ecn_min*, *ecn_max* and
*ecn_probability*. *pfc_dscp* lists the DSCPs whose classes are lossless.

# RANGES

In a name or a link's ends, h[1-8] stands for h1 to h8, and h[1-7/2] for every
second one. h[1-8]:s[1-2] links each of the first to each of the second, and
a:b/[1-4] is four parallel links. *blocks* splits both lists into so many blocks,
*rails* assigns their names to rails round-robin, and only ends in one block and on one rail are
linked. Within YAML's own brackets or braces, quote the value.

# PORTS

A port has a *spec*, and may have a *name*, *up*, an untagged *vlan*, tagged *vlans*,
and a link's *rate*, *delay*, *jitter*, *loss*, *duplicate* and *mtu*.

*vhost:*_PATH_
	A vhost-user socket, for *libsumwire*(3), virtio-user and virtual machines.

*tap:*_NAME_
	A tap, for a kernel's stack.

*iface:*_NAME_
	An Ethernet interface that exists.

*dpdk:*_DEVARGS_
	Any DPDK ethdev.

# VALUES

A rate is in bits per second: 1G, 250M or unlimited. With a capital B it is in
bytes: 450GB/s. A time has its unit: 10us,
1.5ms, 30s. A share is 1% or 0.01. A name has 1 to 63 letters, digits, dots,
hyphens and underscores.

# EXAMPLES

A switch between two interfaces:

```
switches:
  - name: s1
    ports: [iface:eth1, iface:eth2]
```

Eight hosts, one of them on a bad link:

```
hosts: 8
link_defaults: {rate: 1G}
links:
  - {ends: h8:s1, rate: 250M, loss: 0.5%}
```

Two routed subnets, a packet that is lost once, and a link that fails:

```
vlans:
  - {id: 10, subnet: 10.1.0.0/24, gateway: 10.1.0.254}
  - {id: 20, subnet: 10.2.0.0/24, gateway: 10.2.0.254}
hosts:
  - {name: h1, vlan: 10}
  - {name: h2, vlan: 20}
rules:
  - {name: third, host: h1, filter: icmp, nth: 3, drop: true}
script:
  - {at: 2s, do: link set h2:s1 --down}
```

# SEE ALSO

*sumwire*(1), *sumwired*(1), and topology.md, routing.md, rules.md, qos.md and
presets.md in share/doc/sumwire
