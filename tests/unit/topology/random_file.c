#include "random_file.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/rng.h"

#define VLANS 4
#define PORTS 3

struct draft {
	FILE *out;
	uint64_t wiring, seed;
	unsigned switches, hosts, first_host;
	const char *stem;
	bool has_vlan[VLANS + 1], has_port[PORTS];
};

static unsigned draw(uint64_t *state, unsigned below)
{
	return hash_mix(*state += 0x9e3779b97f4a7c15) % below;
}

#define PICK(state, ...) \
	((const char *[]){__VA_ARGS__})[draw(state, ARRAY_SIZE(((const char *[]){__VA_ARGS__})))]
#define say(d, ...) fprintf((d)->out, __VA_ARGS__)

static bool one_in(struct draft *d, unsigned n)
{
	return !draw(&d->seed, n);
}

static void say_settings(struct draft *d)
{
	say(d, "%s%s", PICK(&d->seed, "", "", "", "tcp: spray, ", "ecn: off, pfc_dscp: 26, "),
	    PICK(&d->seed, "", "", "", "qos: {tc1: {dscp: 8-9, weight: 7}}, ",
		 "qos: {tc1: {weight: default}, default: {strict: on, buffer: 100000}}, "));
}

static void say_params(struct draft *d)
{
	say(d, "%s",
	    PICK(&d->seed, "", "", "", "", "", "rate: 1G, ", "loss: 0.1%, delay: 3us, ",
		 "mtu: 1500, up: false, "));
}

static unsigned pick_vlan(struct draft *d)
{
	unsigned id = draw(&d->seed, VLANS + 1);

	return d->has_vlan[id] ? id : 0;
}

/* 1 and 2 are routed, 3 has only a subnet, and 4 has nothing. */
static void say_vlans(struct draft *d)
{
	say(d, "vlans:\n");
	for (unsigned id = VLANS; id; id--) {
		if (!(d->has_vlan[id] = !one_in(d, 4)))
			continue;
		say(d, "- {id: %u, ", id);
		if (id < 3)
			say(d, "gateway: 10.%u.0.%s/24, ", id, PICK(&d->seed, "1", "3", "254"));
		if (id == 3)
			say(d, "subnet: 10.3.0.0/16, ");
		if (id == 2 && one_in(d, 2))
			say(d, "gateway6: 'fd00::2/64', vrf: 'no', mtu: 1400");
		say(d, "}\n");
	}
}

static void say_switches(struct draft *d)
{
	say(d, "switch_defaults: {%s", PICK(&d->seed, "", "ageing: 1s, ", "tree_quota: 9, "));
	say_settings(d);
	say(d, "}\nswitches:\n- {name: s1, %sports: [",
	    PICK(&d->wiring, "", "address: 172.16.9.9, "));
	for (unsigned i = 0; i < PORTS; i++) {
		if (!(d->has_port[i] = !one_in(d, 3)))
			continue;
		say(d, "{name: p%u, spec: '%s%u', vlan: %u, %s", i,
		    PICK(&d->seed, "tap:p", "iface:e", "vhost:/run/\u00e9 #: ''{"), i, pick_vlan(d),
		    d->has_vlan[1] && d->has_vlan[4] && one_in(d, 2) ? "vlans: [1, 4], " : "");
		say_params(d);
		say(d, "}, ");
	}
	say(d, "]}\n");
	for (unsigned i = 2; i <= d->switches; i++) {
		say(d, "- {name: s%u, %s", i, PICK(&d->seed, "", "", "", "tree_buffers: 100, "));
		say_settings(d);
		say(d, "}\n");
	}
}

static void say_hosts(struct draft *d)
{
	unsigned vlan = 0;
	bool has_addresses = one_in(d, 2);

	say(d, "hosts:\n");
	for (unsigned i = 0; i < d->hosts; i++) {
		vlan = one_in(d, 3) ? pick_vlan(d) : vlan;
		say(d, "- {name: '%s%u', vlan: %u, ", d->stem, d->first_host + i, vlan);
		if (vlan && vlan < 4 && has_addresses)
			say(d, "address: 10.%u.0.%u, ", vlan, 100 + i);
		if (one_in(d, 8))
			say_settings(d);
		say(d, "}\n");
	}
}

static void say_links(struct draft *d)
{
	say(d, "link_defaults: {%s}\nlinks:\n", PICK(&d->seed, "", "rate: 10G"));
	for (unsigned i = 0; i < d->hosts; i++)
		for (unsigned number = 1 + !draw(&d->wiring, 4), n = 1; n <= number; n++) {
			say(d, "- {ends: '%s%u:s%u/%u', ", d->stem, d->first_host + i,
			    1 + i * d->switches / d->hosts, n);
			say_params(d);
			say(d, "}\n");
		}
	for (unsigned left = 1, number = 1 + draw(&d->wiring, 2); left <= d->switches; left++)
		for (unsigned right = left + 1; right <= d->switches; right++)
			say(d, "- 's%u:s%u/[1-%u]'\n", left, right, number);
}

static void say_routes(struct draft *d)
{
	say(d, "routes:\n");
	for (unsigned i = 0; d->has_vlan[1] && i < 8; i++)
		if (one_in(d, 2))
			say(d, "- {to: 11.%u.0.0/16, via: %s}\n", i * 5 % 8,
			    PICK(&d->seed, "10.1.0.9", "[10.1.0.9, 10.1.0.8]", "blackhole"));
	if (d->has_vlan[1] && one_in(d, 2))
		say(d, "neighbours: [{address: 10.1.0.9, mac: '2:0:0:0:0:%u'}]\n",
		    draw(&d->seed, 2));
}

static void say_rules(struct draft *d)
{
	say(d, "rules:\n");
	for (unsigned i = 0, first = draw(&d->seed, 4); i < 4; i++) {
		unsigned port = draw(&d->seed, PORTS);

		if (one_in(d, 3))
			continue;
		say(d, "- {name: '%u', ", (first + i) % 4);
		if (d->has_port[port])
			say(d, "port: p%u, %s", port, PICK(&d->seed, "", "direction: in, "));
		else
			say(d, "link: '%s%u:s1', %s", d->stem, d->first_host,
			    PICK(&d->seed, "", "from: s1, "));
		say(d, "%s%s%s}\n", PICK(&d->seed, "", "filter: 'ip[8] & 1 != 0', "),
		    PICK(&d->seed, "", "nth: 3, ", "every: 9, burst: 2, ", "share: 0.3%, "),
		    PICK(&d->seed, "drop: true", "corrupt: true", "delay: 7us"));
	}
}

static void say_rest(struct draft *d)
{
	if (d->switches > 1 && one_in(d, 2))
		say(d, "addresses: [{mac: '2:0:0:0:0:%u', switch: s2, port: s1}]\n",
		    draw(&d->seed, 2));
	if (one_in(d, 2))
		say(d, "trees: [{name: '1e3', hosts: ['%s%u'], lanes: %u}]\n", d->stem,
		    d->first_host, draw(&d->seed, 2));
	if (one_in(d, 2))
		say(d, "script: [{at: %us, do: '%s'}]\n", draw(&d->seed, 2),
		    PICK(&d->seed, "~", "- a: [b, \"c\"] # d", "it''s \U0001f600", "*x &y !z %"));
}

char *random_file(uint64_t wiring, uint64_t seed)
{
	struct draft d = {.wiring = wiring << 32, .seed = seed << 32 | 1};
	size_t length;
	char *text;

	d.out = open_memstream(&text, &length);
	d.switches = 1 + draw(&d.wiring, 4);
	d.hosts = 1 + draw(&d.wiring, 12);
	d.stem = PICK(&d.wiring, "h", "h", "gpu0", "", "r1-");
	d.first_host = (unsigned[]){1, 1, 0, 97}[draw(&d.wiring, 4)];
	say(&d, "%s", PICK(&d.wiring, "", "mtu: 1500\nseed: 18446744073709551615\n"));
	say_vlans(&d);
	say_switches(&d);
	say_hosts(&d);
	say_links(&d);
	say_routes(&d);
	say_rules(&d);
	say_rest(&d);
	fclose(d.out);
	return text;
}
