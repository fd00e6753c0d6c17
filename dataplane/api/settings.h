/* How a node forwards. Plain data: a topology has one for each node, and a node takes a copy. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "dataplane/api/qos.h"

enum balance_mode {
	BALANCE_HASH,
	BALANCE_FLOWLET,
	BALANCE_SPRAY, /* by bytes */
	BALANCE_RANDOM,
	BALANCE_ADAPTIVE, /* by queue depth */
};

enum tcp_mode {
	TCP_MODE_HASH,
	TCP_MODE_FLOWLET,
	TCP_MODE_SPRAY,
	TCP_MODE_RESEQUENCE,
};

struct settings {
	enum balance_mode balance; /* for traffic that tolerates reordering; default adaptive */
	enum tcp_mode tcp;         /* default hash */
	/* The guarantees, all on by default. Without `keep_order`, `balance` is for all but TCP. */
	bool keep_order, feedback_priority, ecn, trim, retransmit_room;
	/*
	 * Bit n stands for DSCP n. Empty by default; our own protocol is in both whatever they say.
	 */
	uint64_t spray_dscp, trim_dscp;
	uint16_t uet_port;       /* default 4793 */
	uint64_t flowlet_gap_ns; /* default 256 us */

	bool snooping;              /* IGMP and MLD; default on */
	bool querier;               /* default off */
	bool flood_unregistered;    /* groups that nobody has joined; default on */
	uint64_t query_interval_ns; /* default 125 s */

	struct qos_settings qos;
};
