/* What a switch or a host's NIC reports of itself. Plain copies, owned by whoever asked. */
#pragma once

#include <stdint.h>

#include "base/address.h"
#include "base/name.h"
#include "dataplane/api/drop.h"
#include "dataplane/api/qos.h"

#define NODE_PORTS_MAX 1024
#define FDB_VLAN_MAX 4094 /* IEEE 802.1Q reserves 4095 */
#define PORT_SPEC_SIZE 256
#define WORKERS_MAX 16
/* What a frame may have beyond its IP packet: the Ethernet header and two VLAN tags. */
#define FRAME_OVERHEAD_BYTES 22
/* A link spends these on each frame too: the check sequence, the preamble and the gap. */
#define FRAME_GAP_BYTES 24

/* What forwarding has done, as fields of struct node_status. */
#define NODE_COUNTERS(X) \
	X(flooded, "frames sent to every port") \
	X(multicast_forwarded, "frames sent to a group's members alone") \
	X(membership_reports, "IGMP and MLD reports snooped") \
	X(queries_sent, "IGMP and MLD queries sent") \
	X(group_overflows, "memberships that the table had no room for") \
	X(hashed, "frames that had a choice of next hops and were kept on their flow's") \
	X(sprayed, "frames that had a choice of next hops and were placed one by one") \
	X(queue_warnings, "times that it told the node before it to send less its way") \
	X(flowlets, "flowlets begun") \
	X(feedback_prioritized, "frames that took the priority queue") \
	X(ecn_marked, "frames marked as having met congestion") \
	X(trimmed, "frames cut to their headers in place of a drop") \
	X(retransmits_spared, "retransmissions queued where a first copy had no room") \
	X(resequenced, "TCP segments that were held for earlier ones") \
	X(resequence_timeouts, "gaps that were given up because their time ran out") \
	X(resequence_overflows, "gaps that were given up for want of room") \
	X(probes_sent, "probes of links that asked for an answer") \
	X(links_silenced, "times that a link was found to deliver nothing") \
	X(addresses_moved, "times that a known address was seen at another place") \
	X(loops_blocked, "times that a port was blocked because it was in a loop") \
	X(routed, "packets routed by a gateway") \
	X(fragmented, "IPv4 packets split to fit the VLAN that they were routed to") \
	X(neighbour_requests, "ARP requests and neighbour solicitations sent by a gateway") \
	X(neighbour_replies, "ARP replies and neighbour advertisements sent by a gateway") \
	X(neighbour_evictions, "neighbours forgotten to make room for others") \
	X(icmp_sent, "ICMP echo replies and errors sent by a gateway") \
	X(icmp_suppressed, "ICMP errors not sent because of the rate limit") \
	X(pfc_sent, "PFC frames sent") \
	X(pfc_received, "PFC frames received") \
	X(pfc_storms, "times that the watchdog found a class paused for too long")

/* Of one traffic class, over all of a node's ports. */
struct class_counters {
	uint64_t tx_frames, tx_bytes, drops, ecn_marked;
};

struct node_status {
	uint64_t drops[DROP_REASON_COUNT];
#define COUNTER_FIELD(name, text) uint64_t name;
	NODE_COUNTERS(COUNTER_FIELD)
#undef COUNTER_FIELD
	uint64_t chunks_reduced, elements_saturated, results_resent;
	uint32_t ports, addresses, trees;
	uint32_t tree_buffers_reserved, tree_buffers_held;
	uint32_t class_buffers_used[CLASS_COUNT], class_buffers_budget[CLASS_COUNT];
	uint32_t buffers_in_flight; /* on its links */
	struct class_counters traffic_classes[PFC_PRIORITIES];
};

struct pfc_status {
	uint64_t sent, received; /* PFC frames */
	uint64_t paused_ns;      /* for which the far end has paused any class */
	uint64_t storms;
	/* A bit for each priority: paused by the far end, pausing it, and dropped by the watchdog.
	 */
	uint8_t paused, pausing, stormed;
};

struct port_status {
	uint64_t drops_by_reason[DROP_REASON_COUNT]; /* they add up to `drops` */
	struct pfc_status pfc;
	char name[NAME_SIZE];
	char spec[PORT_SPEC_SIZE]; /* "tap:NAME" and the like, or "link" */
	uint64_t rx_frames, rx_bytes, tx_frames, tx_bytes, drops;
	uint32_t queued_frames[CLASS_COUNT];
	uint8_t worker; /* that serves it */
	bool up;
	bool silent; /* a link that answers no probe */
	bool looped; /* an access port that is blocked by loop detection */
};

struct fdb_status {
	struct mac mac;
	uint16_t vlan;
	bool is_static;
	uint64_t age_ns;
	char port[NAME_SIZE]; /* or the host or other switch where it is */
};
