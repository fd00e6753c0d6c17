/*
 * A topology as named items, and the difference between two topologies. To change a running fabric,
 * copy its topology, patch the copy, check it and swap it in. No state; any thread.
 *
 * An item's key is its kind and the words that name it. Its value has the keys and values of a
 * topology file, and a patch takes them as typed:
 *
 *   "fabric KEY"                 mtu or seed
 *   "daemon NAME"                {"manager": true}
 *   "switch NAME KEY"            "hash"; a key of a switch, or of its `qos`, as in "tc3.weight"
 *   "host NAME KEY"              10; a key of a host, or a setting of its NIC
 *   "link A:B KEY"               "1G"
 *   "vlan ID"                    {"subnet": "10.1.0.0/24", "gateway": "10.1.0.254"}
 *   "port SWITCH NAME"           {"spec": "tap:t0", "up": true, "vlan": 10, "rate": "1G"}
 *   "route PREFIX [VRF]"         {"via": "10.1.0.9"}, a list of them, or {"via": "blackhole"}
 *   "neighbour ADDRESS"          "02:00:00:00:00:01"
 *   "member GROUP VLAN NAME"     true
 *   "address SWITCH MAC VLAN"    "PORT"
 *   "tree NAME"                  {"hosts": ["a", "b"], "lanes": 64}
 *   "rule NAME"                  {"link": "h1:s1", "from": "h1", "nth": 3, "drop": true}
 *   "order rules"                ["first", "second"]
 *   "script"                     [{"at": "2s", "do": "link set h1:s1 --down"}]
 *
 * Daemons save keys and values, so their meaning must not change.
 */
#pragma once

#include "control/topology/topology.h"

/* Every item's value by its key, each after those that it refers to. NULL without memory. */
json_t *topology_items(const struct topology *topology);

/*
 * {"from": OLD, "to": NEW} by key, for each item that differs, in an order that can be patched.
 * "from" is left out of an item that was added, and "to" of one that was removed. NULL without
 * memory.
 */
json_t *topology_diff(const struct topology *from, const struct topology *to);
/* One of those as a line: "~ link h1:s1 rate: 1G -> 10G". A new JSON string, or NULL. */
json_t *topology_change_text(const char *key, const json_t *change);

/*
 * Adds or replaces one item or, with a NULL value, removes it. A port takes its members, addresses
 * and rules with it. It refuses what cannot change while a fabric runs. What the item refers to is
 * left to topology_check. After a failure, discard the topology.
 */
bool topology_patch(struct topology *topology, const char *key, const json_t *value,
		    struct error *err);
/* Patches it with all of a difference. */
bool topology_patch_all(struct topology *topology, const json_t *diff, struct error *err);
/* The value that topology_items has for the key, which may be written as typed. NULL if none. */
json_t *topology_item(const struct topology *topology, const char *key);

/* After the last patch, this checks the whole, and finds the VLAN of each route's next hop. */
bool topology_check(struct topology *topology, struct error *err);
