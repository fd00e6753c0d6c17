/*
 * A port's egress classes, and what users may set for each (docs/qos.md). Plain data, which is part
 * of a node's settings. Zeroed, everything has its default.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define DSCP_COUNT 64
#define PFC_PRIORITIES 8
#define QOS_WEIGHT_MAX 100
#define QOS_BYTES_MAX (32U << 20) /* of a buffer limit or an ECN threshold */
#define PFC_WATCHDOG_OFF TIME_NEVER

enum egress_class {
	CLASS_FEEDBACK, /* a switch's own acknowledgements and control messages */
	CLASS_REDUCE,   /* chunks */
	CLASS_DEFAULT,
	CLASS_PRIORITY,  /* the hosts' feedback */
	CLASS_TRIMMABLE, /* separate, or other traffic's queues would get it all trimmed */
	CLASS_TRIMMED,
	CLASS_TRANSIT, /* what a NIC passes on, so that it does not backpressure the NIC's host */
	CLASS_TC0, /* the first of the traffic classes, which users fill. Class n is PFC's priority
		      n. */
	CLASS_PAUSE =
		CLASS_TC0 + PFC_PRIORITIES, /* the port's next PFC frame; it has no settings */
	CLASS_COUNT,
};

static inline const char *egress_class_name(enum egress_class class)
{
	static const char *const names[CLASS_COUNT] = {
		"feedback", "reduce", "default", "priority", "trimmable", "trimmed",
		"transit",  "tc0",    "tc1",     "tc2",      "tc3",       "tc4",
		"tc5",      "tc6",    "tc7",     "pause",
	};

	return names[class];
}

static inline bool class_is_traffic_class(enum egress_class class)
{
	return class >= CLASS_TC0 && class < CLASS_PAUSE;
}

/* Admission has promised trees their buffers, so their classes take no limit. */
static inline bool class_takes_buffer(enum egress_class class)
{
	return class != CLASS_FEEDBACK && class != CLASS_REDUCE && class != CLASS_PAUSE;
}

static inline bool class_takes_ecn(enum egress_class class)
{
	return class != CLASS_FEEDBACK && class != CLASS_PRIORITY && class != CLASS_TRIMMED &&
	       class != CLASS_PAUSE;
}

/* 0 stands for the default in each field. */
struct class_settings {
	uint64_t dscp; /* bit n stands for DSCP n. Traffic classes only, and each DSCP in one. */
	/* The most that a port queues. If it is lossless, what a port may bring in before a pause.
	 */
	uint32_t buffer_bytes;
	uint32_t ecn_min_bytes, ecn_max_bytes; /* both or neither; the first is not the larger */
	uint8_t ecn_percent;                   /* the chance of a mark just below `ecn_max_bytes` */
	uint8_t weight;
	bool strict; /* it goes before every class that is not, and before strict ones listed
			earlier */
};

struct qos_settings {
	uint64_t pfc_dscp;        /* the classes of these DSCPs are lossless */
	uint64_t pfc_watchdog_ns; /* 0 follows the fabric's rates; or PFC_WATCHDOG_OFF */
	struct class_settings classes[CLASS_PAUSE];
};

static inline unsigned class_default_weight(enum egress_class class)
{
	return class == CLASS_FEEDBACK                             ? 12
	       : class == CLASS_PRIORITY || class == CLASS_TRIMMED ? 1
								   : 3;
}

/* The DSCPs of a class. One of `pfc_dscp` that no class names goes to traffic class DSCP / 8. */
static inline uint64_t qos_class_dscp(const struct qos_settings *qos, enum egress_class class)
{
	uint64_t unnamed = qos->pfc_dscp;

	if (!class_is_traffic_class(class))
		return 0;
	for (unsigned other = CLASS_TC0; other < CLASS_PAUSE; other++)
		unnamed &= ~qos->classes[other].dscp;
	return qos->classes[class].dscp | (unnamed & UINT64_C(0xff) << 8 * (class - CLASS_TC0));
}

static inline bool qos_class_is_lossless(const struct qos_settings *qos, enum egress_class class)
{
	return qos->pfc_dscp && qos_class_dscp(qos, class) & qos->pfc_dscp;
}

/* Whether traffic can take the class, and so whether to list it. */
static inline bool qos_class_is_used(const struct qos_settings *qos, enum egress_class class)
{
	return class < CLASS_TC0 || qos_class_dscp(qos, class);
}
