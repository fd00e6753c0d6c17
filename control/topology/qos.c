#include "control/topology/qos.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/key.h"
#include "base/units.h"
#include "control/topology/fields.h"

#define DSCP_MAX (DSCP_COUNT - 1)
#define BUFFER_MIN_BYTES 1024
#define DEFAULT "default"

/* In the order of QOS_KEYS. */
enum qos_key {
	KEY_DSCP,
	KEY_WEIGHT,
	KEY_STRICT,
	KEY_BUFFER,
	KEY_ECN_MIN,
	KEY_ECN_MAX,
	KEY_ECN_PROBABILITY,
	KEY_COUNT,
};

static const struct record_schema schema = {
	.what = "a class",
	.example = "tc3:dscp=26:weight=5",
	.keys = {QOS_KEYS},
};

/* "26" or "40-47". */
static bool dscp_range_add(char *text, uint64_t *set, struct error *err)
{
	char *dash = strchr(text + 1, '-');
	uint64_t first, last;

	if (dash)
		*dash = '\0';
	if (!units_parse_count(text, 0, DSCP_MAX, &first, err) ||
	    !units_parse_count(dash ? dash + 1 : text, first, DSCP_MAX, &last, err))
		return false;
	*set |= (UINT64_MAX << first) & (UINT64_MAX >> (DSCP_MAX - last));
	return true;
}

bool dscp_parse(const char *text, uint64_t *set, struct error *err)
{
	char copy[DSCP_TEXT_SIZE], *rest;

	*set = 0;
	if (strcasecmp(text, "none") == 0)
		return true;
	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return error_set(err, "the list is too long; write ranges, as in 26,40-47");
	for (char *item = strtok_r(copy, ", ", &rest); item; item = strtok_r(NULL, ", ", &rest))
		if (!dscp_range_add(item, set, err))
			return false;
	return *set || error_set(err, "the list is empty; write one as in 26,40-47, or none");
}

json_t *dscp_to_json(uint64_t set)
{
	char text[DSCP_TEXT_SIZE] = ",none";
	size_t length = 0;

	for (unsigned dscp = 0; dscp <= DSCP_MAX; dscp++) {
		bool after = dscp > 0 && set >> (dscp - 1) & 1, before = set >> dscp & 2;

		if (set >> dscp & 1 && !(after && before))
			length += snprintf(text + length, sizeof(text) - length, "%c%u",
					   after ? '-' : ',', dscp);
	}
	return json_string(text + 1);
}

static bool class_parse(const char *name, enum egress_class *class, struct error *err)
{
	for (*class = 0; *class < CLASS_PAUSE; ++*class)
		if (key_matches(egress_class_name(*class), name))
			return true;
	return error_set(err,
			 "there is no class \"%s\"; use tc0 to tc7, default, trimmable, trimmed, "
			 "priority, reduce, feedback or transit",
			 text_quote(name).text);
}

static uint64_t value_get(const struct class_settings *class, enum qos_key key)
{
	const uint64_t values[KEY_COUNT] = {
		class->dscp,          class->weight,        class->strict,      class->buffer_bytes,
		class->ecn_min_bytes, class->ecn_max_bytes, class->ecn_percent,
	};

	return values[key];
}

static void value_store(struct class_settings *class, enum qos_key key, uint64_t value)
{
	if (key == KEY_DSCP)
		class->dscp = value;
	else if (key == KEY_WEIGHT)
		class->weight = value;
	else if (key == KEY_STRICT)
		class->strict = value;
	else if (key == KEY_BUFFER)
		class->buffer_bytes = value;
	else if (key == KEY_ECN_MIN)
		class->ecn_min_bytes = value;
	else if (key == KEY_ECN_MAX)
		class->ecn_max_bytes = value;
	else
		class->ecn_percent = value;
}

static bool bytes_parse(const char *text, uint64_t min, uint64_t *bytes, struct error *err)
{
	return units_parse_size(text, bytes, err) &&
	       ((*bytes >= min && *bytes <= QOS_BYTES_MAX) ||
		error_set(err, "%s is out of range; write %s to %s", units_size(*bytes).text,
			  units_size(min).text, units_size(QOS_BYTES_MAX).text));
}

static bool percent_parse(const char *text, uint64_t *percent, struct error *err)
{
	double share;

	if (!units_parse_fraction(text, &share, err))
		return false;
	*percent = llround(100 * share);
	return (*percent && fabs(100 * share - (double)*percent) < 1e-9) ||
	       error_set(err, "%s is no whole percentage from 1%% to 100%%; round it",
			 units_fraction(share).text);
}

static bool value_parse(enum qos_key key, const char *text, uint64_t *value, struct error *err)
{
	bool flag;

	if (key == KEY_DSCP)
		return dscp_parse(text, value, err);
	if (key == KEY_WEIGHT)
		return units_parse_count(text, 1, QOS_WEIGHT_MAX, value, err);
	if (key == KEY_ECN_PROBABILITY)
		return percent_parse(text, value, err);
	if (key != KEY_STRICT)
		return bytes_parse(text, key == KEY_BUFFER ? BUFFER_MIN_BYTES : key == KEY_ECN_MAX,
				   value, err);
	if (!units_parse_bool(text, &flag, err))
		return false;
	*value = flag;
	return true;
}

static bool class_takes(enum egress_class class, enum qos_key key, struct error *err)
{
	if (key == KEY_DSCP && !class_is_traffic_class(class))
		return error_set(err,
				 "the switch itself picks this class's frames; use tc0 to tc7");
	if (key == KEY_BUFFER && !class_takes_buffer(class))
		return error_set(err, "admission sets this class's buffers; see tree_buffers");
	return key < KEY_ECN_MIN || class_takes_ecn(class) ||
	       error_set(err, "this class's frames are never marked; remove it");
}

static bool class_set(struct qos_settings *qos, const char *name, const char *typed_key,
		      const char *text, struct error *err)
{
	int key = record_find_key(&schema, typed_key, err);
	enum egress_class class;
	uint64_t value = 0;

	if (!class_parse(name, &class, err) || key < 0)
		return false;
	if (strcasecmp(text, DEFAULT) != 0 &&
	    !(class_takes(class, key, err) && value_parse(key, text, &value, err)))
		return error_wrap(err, "%s.%s", egress_class_name(class), schema.keys[key]);
	value_store(&qos->classes[class], key, value);
	return true;
}

bool qos_set(struct qos_settings *qos, const char *key, const char *value, struct error *err)
{
	const char *dot = strchrnul(key, '.');
	char name[NAME_SIZE];

	text_format(name, sizeof(name), "%.*s", (int)(dot - key), key);
	return class_set(qos, name, dot + (*dot != '\0'), value, err);
}

/* "tc1:dscp=10,12:weight=6". */
static bool class_amend(struct qos_settings *qos, char *text, struct error *err)
{
	const char *name = strsep(&text, ":");

	do {
		char *value = strsep(&text, ":");
		const char *key = strsep(&value, "=");

		if (!value)
			return error_set(err, "\"%s\" sets nothing; write it as in %s",
					 text_quote(key ?: name).text, schema.example);
		if (!class_set(qos, name, key, value, err))
			return false;
	} while (text);
	return true;
}

bool qos_amend(struct qos_settings *qos, const char *text, struct error *err)
{
	char *copy, *rest;
	bool good = true;

	if (strcasecmp(text, DEFAULT) == 0) {
		memset(qos->classes, 0, sizeof(qos->classes));
		return true;
	}
	copy = strdup(text);
	if (!copy)
		return error_set(err, "%m");
	for (char *word = strtok_r(copy, " ;", &rest); good && word;
	     word = strtok_r(NULL, " ;", &rest))
		good = class_amend(qos, word, err);
	free(copy);
	return good;
}

bool qos_check(const struct qos_settings *qos, struct error *err)
{
	for (enum egress_class id = 0; id < CLASS_PAUSE; id++) {
		const struct class_settings *class = &qos->classes[id];

		for (enum egress_class other = CLASS_TC0; other < id; other++)
			if (class->dscp & qos->classes[other].dscp)
				return error_set(
					err, "DSCP %d is in both %s and %s; keep one",
					__builtin_ctzll(class->dscp & qos->classes[other].dscp),
					egress_class_name(other), egress_class_name(id));
		if (class->ecn_min_bytes > class->ecn_max_bytes)
			return error_set(
				err, "%s has an ecn_min of %s; give it an ecn_max of at least that",
				egress_class_name(id), units_size(class->ecn_min_bytes).text);
	}
	return true;
}

static json_t *value_to_json(enum qos_key key, uint64_t value)
{
	if (!value)
		return json_string(DEFAULT);
	if (key == KEY_DSCP)
		return dscp_to_json(value);
	if (key == KEY_WEIGHT)
		return json_integer((json_int_t)value);
	if (key == KEY_ECN_PROBABILITY)
		return json_sprintf("%u%%", (unsigned)value);
	return key == KEY_STRICT ? json_true() : json_string(units_size(value).text);
}

json_t *qos_to_json(const struct qos_settings *qos, const struct qos_settings *base)
{
	json_t *classes = json_object();

	for (enum egress_class id = 0; id < CLASS_PAUSE; id++) {
		json_t *own = NULL;

		for (enum qos_key key = 0; key < KEY_COUNT; key++) {
			uint64_t value = value_get(&qos->classes[id], key);

			if (value != (base ? value_get(&base->classes[id], key) : 0) &&
			    !(own = value_put(own ?: json_object(), schema.keys[key],
					      value_to_json(key, value)))) {
				json_decref(classes);
				return NULL;
			}
		}
		if (own)
			classes = value_put(classes, egress_class_name(id), own);
	}
	return classes;
}

json_t *qos_to_text(const struct qos_settings *qos)
{
	json_t *classes = qos_to_json(qos, NULL), *class, *value, *result;
	const char *name, *key, *gap = "";
	char *text = NULL;
	size_t length;
	FILE *out = classes ? open_memstream(&text, &length) : NULL;

	json_object_foreach(out ? classes : NULL, name, class) {
		fprintf(out, "%s%s", gap, name);
		json_object_foreach(class, key, value)
			if (json_is_integer(value))
				fprintf(out, ":%s=%d", key, (int)json_integer_value(value));
			else
				fprintf(out, ":%s=%s", key, json_string_value(value) ?: "on");
		gap = " ";
	}
	result = out && fclose(out) == 0 ? json_string(length ? text : DEFAULT) : NULL;
	free(text);
	json_decref(classes);
	return result;
}
