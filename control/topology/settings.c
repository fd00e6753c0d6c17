#include "control/topology/settings.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/key.h"
#include "base/units.h"
#include "control/topology/fields.h"

#define FLOWLET_GAP_MAX_NS (10 * NS_PER_S)
#define WATCHDOG_MAX_NS (3600 * NS_PER_S)
#define QUERY_INTERVAL_MIN_NS (10 * NS_PER_MS)
#define QUERY_INTERVAL_MAX_NS (31744 * NS_PER_S) /* RFC 3376, section 4.1.7 */

/* A time's field has its unit last. */
#define FIELD_BALANCE(key) key
#define FIELD_TCP(key) key
#define FIELD_FLAG(key) key
#define FIELD_DSCP(key) key
#define FIELD_PORT(key) key
#define FIELD_GAP(key) key##_ns
#define FIELD_INTERVAL(key) key##_ns
#define FIELD_PFC_DSCP(key) qos.key
#define FIELD_WATCHDOG(key) qos.key##_ns
#define FIELD_QOS(key) key
#define SETTING_ROW(key, option, type, ...) \
	{#key, SETTING_##type, offsetof(struct settings, FIELD_##type(key)), \
	 sizeof((struct settings){0}.FIELD_##type(key))},

static const struct setting {
	const char *key;
	enum setting_type type;
	size_t offset, size;
} table[] = {SETTINGS(SETTING_ROW)};

static const char *const balance_names[] = {
	[BALANCE_HASH] = "hash",     [BALANCE_FLOWLET] = "flowlet",   [BALANCE_SPRAY] = "spray",
	[BALANCE_RANDOM] = "random", [BALANCE_ADAPTIVE] = "adaptive", NULL,
};

static const char *const tcp_names[] = {
	[TCP_MODE_HASH] = "hash",
	[TCP_MODE_FLOWLET] = "flowlet",
	[TCP_MODE_SPRAY] = "spray",
	[TCP_MODE_RESEQUENCE] = "resequence",
	NULL,
};

struct settings settings_default(void)
{
	return (struct settings){
		.balance = BALANCE_ADAPTIVE,
		.tcp = TCP_MODE_HASH,
		.keep_order = true,
		.feedback_priority = true,
		.ecn = true,
		.trim = true,
		.retransmit_room = true,
		.uet_port = 4793,
		.flowlet_gap_ns = 256 * NS_PER_US,
		.snooping = true,
		.flood_unregistered = true,
		.query_interval_ns = 125 * NS_PER_S,
	};
}

static const struct setting *setting_find(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (key_matches(table[i].key, key))
			return &table[i];
	return NULL;
}

bool settings_have(const char *key)
{
	return setting_find(key);
}

const char *settings_unit(const char *key)
{
	const struct setting *setting = setting_find(key);

	return setting && (setting->type == SETTING_GAP || setting->type == SETTING_INTERVAL ||
			   setting->type == SETTING_WATCHDOG)
		       ? "ns"
		       : "";
}

static bool mode_parse(const char *const *names, const char *text, unsigned *mode,
		       struct error *err)
{
	char known[64];
	size_t length = 0;

	for (unsigned i = 0; names[i]; i++) {
		if (strcasecmp(names[i], text) == 0) {
			*mode = i;
			return true;
		}
		length += snprintf(known + length, sizeof(known) - length, "%s%s",
				   !i             ? ""
				   : names[i + 1] ? ", "
						  : " or ",
				   names[i]);
	}
	return error_set(err, "\"%s\" is not a mode; use %s", text_quote(text).text, known);
}

static bool watchdog_parse(const char *text, uint64_t *watchdog_ns, struct error *err)
{
	if (strcasecmp(text, "auto") == 0)
		*watchdog_ns = 0;
	else if (strcasecmp(text, "off") == 0 || strcasecmp(text, "false") == 0)
		*watchdog_ns = PFC_WATCHDOG_OFF;
	else
		return units_parse_duration_between(text, NS_PER_US, WATCHDOG_MAX_NS, watchdog_ns,
						    err);
	return true;
}

static bool field_parse(enum setting_type type, const char *text, void *field, struct error *err)
{
	uint64_t port;

	switch (type) {
	case SETTING_BALANCE:
		return mode_parse(balance_names, text, field, err);
	case SETTING_TCP:
		return mode_parse(tcp_names, text, field, err);
	case SETTING_FLAG:
		return units_parse_bool(text, field, err);
	case SETTING_DSCP:
	case SETTING_PFC_DSCP:
		return dscp_parse(text, field, err);
	case SETTING_WATCHDOG:
		return watchdog_parse(text, field, err);
	case SETTING_QOS:
		return qos_amend(field, text, err);
	case SETTING_GAP:
		return units_parse_duration_between(text, 1, FLOWLET_GAP_MAX_NS, field, err);
	case SETTING_INTERVAL:
		return units_parse_duration_between(text, QUERY_INTERVAL_MIN_NS,
						    QUERY_INTERVAL_MAX_NS, field, err);
	case SETTING_PORT:
		break;
	}
	if (!units_parse_count(text, 1, UINT16_MAX, &port, err))
		return false;
	*(uint16_t *)field = port;
	return true;
}

bool settings_set(struct settings *settings, const char *key, const char *value, struct error *err)
{
	const struct setting *setting = setting_find(key);
	struct settings changed = *settings;

	if (strchr(key, '.'))
		return qos_set(&settings->qos, key, value, err);
	if (!setting)
		return error_set(
			err,
			"%s: a switch has no such setting; `sumwire switch set --help` lists them",
			text_quote(key).text);
	if (!field_parse(setting->type, value, (char *)&changed + setting->offset, err))
		return error_wrap(err, "%s", key);
	*settings = changed;
	return true;
}

bool settings_check(const struct settings *settings, struct error *err)
{
	uint64_t both = settings->qos.pfc_dscp & settings->trim_dscp;

	if (both)
		return error_set(
			err,
			"DSCP %d is in both pfc_dscp and trim_dscp, but a lossless class is "
			"never trimmed; keep one",
			__builtin_ctzll(both));
	return qos_check(&settings->qos, err) || error_wrap(err, "qos");
}

static json_t *watchdog_to_json(uint64_t watchdog_ns)
{
	if (watchdog_ns == PFC_WATCHDOG_OFF)
		return json_string("off");
	return json_string(watchdog_ns ? units_duration(watchdog_ns).text : "auto");
}

static json_t *field_to_json(enum setting_type type, const void *field)
{
	switch (type) {
	case SETTING_BALANCE:
		return json_string(balance_names[*(const enum balance_mode *)field]);
	case SETTING_TCP:
		return json_string(tcp_names[*(const enum tcp_mode *)field]);
	case SETTING_FLAG:
		return json_boolean(*(const bool *)field);
	case SETTING_DSCP:
	case SETTING_PFC_DSCP:
		return dscp_to_json(*(const uint64_t *)field);
	case SETTING_WATCHDOG:
		return watchdog_to_json(*(const uint64_t *)field);
	case SETTING_QOS:
		return qos_to_text(field);
	case SETTING_PORT:
		return json_integer(*(const uint16_t *)field);
	case SETTING_GAP:
	case SETTING_INTERVAL:
		break;
	}
	return json_string(units_duration(*(const uint64_t *)field).text);
}

/* All but the classes. */
static json_t *scalars_to_json(const struct settings *settings, const struct settings *base)
{
	json_t *object = json_object();

	for (const struct setting *row = table; row < table + ARRAY_SIZE(table); row++) {
		const char *field = (const char *)settings + row->offset;

		if (row->type != SETTING_QOS &&
		    (!base || memcmp(field, (const char *)base + row->offset, row->size) != 0))
			object = value_put(object, row->key, field_to_json(row->type, field));
	}
	return object;
}

json_t *settings_to_json(const struct settings *settings, const struct settings *base)
{
	return value_put(scalars_to_json(settings, base), "qos",
			 field_to_json(SETTING_QOS, &settings->qos));
}

json_t *settings_to_file(const struct settings *settings, const struct settings *base)
{
	json_t *object = scalars_to_json(settings, base);
	json_t *classes = qos_to_json(&settings->qos, base ? &base->qos : NULL);

	if (!classes || json_object_size(classes))
		return value_put(object, "qos", classes);
	json_decref(classes);
	return object;
}

json_t *settings_to_items(const struct settings *settings)
{
	json_t *classes = qos_to_json(&settings->qos, NULL), *class, *value;
	json_t *items = classes ? scalars_to_json(settings, NULL) : NULL;
	const char *name, *field;
	char key[NAME_SIZE];

	json_object_foreach(classes, name, class)
		json_object_foreach(class, field, value) {
			snprintf(key, sizeof(key), "%s.%s", name, field);
			items = value_put(items, key, json_incref(value));
		}
	json_decref(classes);
	return items;
}
