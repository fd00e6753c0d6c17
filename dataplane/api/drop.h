/* Every reason for which a frame is dropped. This table yields the enum, the names and the text. */
#pragma once

#define DROP_REASONS(X) \
	X(RUNT, "runt", "shorter than an Ethernet header and its VLAN tag") \
	X(TOO_BIG, "too_big", "longer than the MTU allows") \
	X(BAD_SOURCE, "bad_source", "its source address is a group, zero or a switch's own") \
	X(BAD_OFFLOAD, "bad_offload", \
	  "it asks for a checksum or segmentation that its headers do not allow") \
	X(BAD_VLAN, "bad_vlan", "in VLAN 4095, which IEEE 802.1Q reserves") \
	X(LINK_LOCAL, "link_local", "sent to 01:80:c2:00:00:01 to 0f, which no bridge forwards") \
	X(LOOP, "loop", "its port was blocked because it is in a loop") \
	X(SAME_PORT, "same_port", "its destination is behind the port that it came from") \
	X(NO_PORT, "no_port", "no other port is up to take it") \
	X(NO_MEMBER, "no_member", "its multicast group has no member or router on another port") \
	X(BAD_MEMBERSHIP, "bad_membership", \
	  "an IGMP or MLD message that is cut short or ill-formed") \
	X(MEMBERSHIP_CHECKSUM, "membership_checksum", \
	  "an IGMP or MLD message with a wrong checksum") \
	X(NO_ROUTE, "no_route", "no working link leads to its destination") \
	X(OFF_TREE, "off_tree", "a flooded copy that came by another way than the current tree") \
	X(HOP_LIMIT, "hop_limit", "it had crossed more links than any path has") \
	X(PORT_DOWN, "port_down", "its port was down or has been removed") \
	X(RESTART, "restart", "its switch held it when it restarted") \
	X(QUEUE_FULL, "queue_full", "its egress class had used its share of the buffers") \
	X(NO_BUFFER, "no_buffer", "a buffer pool was empty") \
	X(WORKER_BUSY, "worker_busy", "the worker that it was for had no room to be handed more") \
	X(DEVICE_ERROR, "device_error", "the port's device refused it") \
	X(DEVICE_OVERRUN, "device_overrun", \
	  "the port's device had no room to keep it for the switch") \
	X(LINK_DOWN, "link_down", "its link was down") \
	X(LINK_LOSS, "link_loss", "lost on a link, at the configured rate") \
	X(LINK_MTU, "link_mtu", "longer than its link's MTU allows") \
	X(FOREIGN, "foreign", "on the device of a link between daemons, but not of that link") \
	X(BAD_SHIM, "bad_shim", "from another daemon, ill-formed or of another version") \
	X(WRONG_VLAN, "wrong_vlan", \
	  "its port is not in its VLAN, or it has tags that the port refuses") \
	X(BAD_ARP, "bad_arp", "an ARP packet that is cut short or ill-formed") \
	X(BAD_ND, "bad_nd", "a neighbour solicitation or advertisement that is ill-formed") \
	X(BAD_IP, "bad_ip", "sent to a gateway with a wrong IP header, length or checksum") \
	X(MARTIAN, "martian", "its source or destination is an address that is never routed") \
	X(TTL_EXPIRED, "ttl_expired", "its TTL or hop limit ran out at the gateway") \
	X(NET_UNREACHABLE, "net_unreachable", "no subnet or static route has its destination") \
	X(BLACKHOLE, "blackhole", "its static route has no next hop") \
	X(HOST_UNREACHABLE, "host_unreachable", \
	  "its next hop answered no ARP or neighbour solicitation") \
	X(UNRESOLVED, "unresolved", "there was no room for it to wait for its next hop's address") \
	X(VLAN_MTU, "vlan_mtu", \
	  "too long for the VLAN that it was routed to, and not to be fragmented") \
	X(NO_SERVICE, "no_service", "for the gateway itself, which answers only ping") \
	X(RATE_LIMITED, "rate_limited", \
	  "its port asked the gateway for more answers than its share") \
	X(MALFORMED, "malformed", "sent to the switch, but not a well-formed message for it") \
	X(BAD_CHECKSUM, "bad_checksum", "a message with a wrong UDP checksum") \
	X(UNSUPPORTED, "unsupported", "a message of another protocol version") \
	X(CONTROL_BUSY, "control_busy", "its port sent the manager more than its share") \
	X(UNKNOWN_EPOCH, "unknown_epoch", \
	  "for a tree that is not installed; answered with REJOIN") \
	X(NOT_MEMBER, "not_member", "for a tree that its sender has not joined") \
	X(DUPLICATE_CHUNK, "duplicate_chunk", "a chunk that its lane holds or has just reduced") \
	X(STALE_CHUNK, "stale_chunk", "a chunk from an earlier window") \
	X(EARLY_CHUNK, "early_chunk", "a chunk that its lane does not expect yet") \
	X(MISMATCH, "mismatch", "a chunk whose collective differs from another rank's") \
	X(RULE, "rule", "a rule dropped it") \
	X(BAD_FCS, "bad_fcs", "a rule corrupted it, so its frame check sequence was wrong") \
	X(BAD_PFC, "bad_pfc", "a PFC frame that is cut short or ill-formed") \
	X(PFC_HEADROOM, "pfc_headroom", "lossless, but its sender went on after it was paused") \
	X(PFC_WATCHDOG, "pfc_watchdog", "its class had been paused for too long")

enum drop_reason {
#define DROP_ENUM(id, name, text) DROP_##id,
	DROP_REASONS(DROP_ENUM)
#undef DROP_ENUM
	DROP_REASON_COUNT,
};

struct drop_label {
	const char *name, *text;
};

static inline const struct drop_label *drop_label(enum drop_reason reason)
{
#define DROP_LABEL(id, name, text) {name, text},
	static const struct drop_label labels[] = {DROP_REASONS(DROP_LABEL)};
#undef DROP_LABEL
	return &labels[reason];
}
