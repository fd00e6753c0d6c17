/*
 * A node's settings as text. One table yields the fabric options, the keys of a topology file, and
 * the words and parameters of `sumwire switch set`. No state; any thread.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "control/topology/qos.h"
#include "dataplane/api/settings.h"

/*
 * The field, which is also the key; the option; the type; and for help, a placeholder and a line.
 */
#define SETTINGS(X) \
	X(balance, "balance", BALANCE, "MODE", \
	  "hash, flowlet, spray, random or adaptive (default), for unordered traffic") \
	X(tcp, "tcp", TCP, "MODE", "hash (default), flowlet, spray or resequence, for TCP") \
	X(feedback_priority, "feedback-priority", FLAG, "on|off", \
	  "ACKs, NACKs and CNPs take a priority queue (default: on)") \
	X(trim, "trim", FLAG, "on|off", "trim to a header in place of a drop (default: on)") \
	X(ecn, "ecn", FLAG, "on|off", "mark congestion as packets leave a queue (default: on)") \
	X(keep_order, "keep-order", FLAG, "on|off", \
	  "hash what does not tolerate reordering (default: on)") \
	X(retransmit_room, "retransmit-room", FLAG, "on|off", \
	  "retransmissions get extra room in a queue (default: on)") \
	X(spray_dscp, "spray-dscp", DSCP, "LIST", \
	  "classes that tolerate reordering, such as 26,40-47 (default: none)") \
	X(trim_dscp, "trim-dscp", DSCP, "LIST", "classes that may be trimmed (default: none)") \
	X(uet_port, "uet-port", PORT, "PORT", "UDP port of Ultra Ethernet (default: 4793)") \
	X(flowlet_gap, "flowlet-gap", GAP, "TIME", \
	  "pause after which a flow may change its path (default: 256us)") \
	X(snooping, "snooping", FLAG, "on|off", "learn groups from IGMP and MLD (default: on)") \
	X(querier, "querier", FLAG, "on|off", "send IGMP and MLD queries (default: off)") \
	X(flood_unregistered, "flood-unregistered", FLAG, "on|off", \
	  "flood groups that nobody has joined (default: on)") \
	X(query_interval, "query-interval", INTERVAL, "TIME", \
	  "time between queries (default: 125s)") \
	X(pfc_dscp, "pfc-dscp", PFC_DSCP, "LIST", \
	  "classes that are lossless, by PFC (default: none)") \
	X(pfc_watchdog, "pfc-watchdog", WATCHDOG, "TIME", \
	  "longest pause before a class is dropped, or off (default: auto)") \
	X(qos, "qos", QOS, "CLASSES", \
	  "settings of classes, as in 'tc3:dscp=26:weight=5 default:buffer=1M'")

#define SETTING_INDEX(field, ...) SETTING_INDEX_##field,
enum {
	SETTINGS(SETTING_INDEX) SETTING_COUNT
};
#undef SETTING_INDEX

enum setting_type {
	SETTING_BALANCE,
	SETTING_TCP,
	SETTING_FLAG,
	SETTING_DSCP,
	SETTING_PORT,
	SETTING_GAP,
	SETTING_INTERVAL,
	SETTING_PFC_DSCP,
	SETTING_WATCHDOG,
	SETTING_QOS,
};

struct settings settings_default(void);

/* `key` is a key or an option's name. */
bool settings_have(const char *key);
/* That of a bare number for this key: "ns" or "". */
const char *settings_unit(const char *key);
/*
 * `value` is as typed, and `key` may also be a class's, as in "tc3.weight". A failure's text starts
 * with the key, and nothing has changed.
 */
bool settings_set(struct settings *settings, const char *key, const char *value, struct error *err);

/* After the last change: what no single setting shows. */
bool settings_check(const struct settings *settings, struct error *err);

/* By key, as typed. But for qos, those that equal `base` are left out, unless that is NULL. */
json_t *settings_to_json(const struct settings *settings, const struct settings *base);
/* The same as a file has them, in which qos is a mapping of what differs, or is left out. */
json_t *settings_to_file(const struct settings *settings, const struct settings *base);
/* The same with a key for each value that a class has, as in "tc3.weight". */
json_t *settings_to_items(const struct settings *settings);
