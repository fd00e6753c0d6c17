/* A node's settings for each egress class, as text (docs/qos.md). No state; any thread. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "dataplane/api/qos.h"

#define QOS_KEYS "dscp", "weight", "strict", "buffer", "ecn_min", "ecn_max", "ecn_probability"
#define DSCP_TEXT_SIZE 512 /* the longest list, with its terminator */

/* "26,40-47" or "none". Bit n of the set stands for DSCP n. */
bool dscp_parse(const char *text, uint64_t *set, struct error *err);
json_t *dscp_to_json(uint64_t set);

/* `key` is a class and one of QOS_KEYS, as in "tc3.weight". The value "default" resets it. */
bool qos_set(struct qos_settings *qos, const char *key, const char *value, struct error *err);
/* Several at once: "tc1:dscp=10,12:weight=6 default:weight=1". "default" alone resets all. */
bool qos_amend(struct qos_settings *qos, const char *text, struct error *err);
/* What no single value shows, such as a DSCP in two classes. */
bool qos_check(const struct qos_settings *qos, struct error *err);

/* {"tc3": {"weight": 5}}, with the values that differ from `base`'s, or with NULL the defaults. */
json_t *qos_to_json(const struct qos_settings *qos, const struct qos_settings *base);
/* The same as a JSON string that qos_amend reads. */
json_t *qos_to_text(const struct qos_settings *qos);
