#include "dataplane/l2/bridge.h"

#include "dataplane/l2/loop/loop.h"
#include "dataplane/network/port_vlans.h"
#include "dataplane/shard/handoff.h"
#include "dataplane/shard/shard.h"

void bridge_sync(struct node *node, struct port *in, const struct rte_mbuf *frame, uint32_t place,
		 struct fdb_change change, uint64_t now_ns)
{
	struct addresses addresses = read_addresses(frame);
	uint64_t key = fdb_key(*addresses.from, addresses.vlan);

	if (place < FDB_AT_NODE)
		handoff_port_update(node->slots[place], HANDOFF_AT_PORT, key);
	else
		handoff_update(node, HANDOFF_AT_NODE, place, key);
	if (change.moved_from == FDB_NOWHERE)
		return;
	node->status.addresses_moved++;
	loop_note_move(node, key, change.moved_from, now_ns);
	if (!in->is_link && !change.is_static && !frame_meta(frame)->for_any_switch &&
	    bridge_lookup(node, &addresses, now_ns) == FDB_NOWHERE)
		loop_note_flood(in, frame, key, now_ns);
}

static bool is_stray(const struct node *node, const struct fdb_entry *entry)
{
	uint16_t vlan = fdb_key_vlan(entry->key);

	if (entry->place < FDB_AT_NODE)
		return !port_is_in_vlan(node->slots[entry->place], vlan);
	return entry->place - FDB_AT_NODE >= (int)node->config.node_table->switch_count &&
	       !port_vlans_has(network_port_vlans(node->network, entry->place - FDB_AT_NODE, ""),
			       vlan);
}

void bridge_flush_strays(struct node *node)
{
	const struct fdb *fdb = node->fdb;

	for (const struct fdb_entry *entry = fdb->entries; entry < fdb->entries + fdb->size;
	     entry++)
		if (entry->key && is_stray(node, entry))
			fdb_forget(node->fdb, entry->key);
}
