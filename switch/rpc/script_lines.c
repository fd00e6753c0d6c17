#include "switch/rpc/script_lines.h"

#include <stdarg.h>
#include <stdlib.h>

#include "control/topology/diff.h"

#define KEY_WORDS 4

struct change {
	char words[KEY_WORDS][2 * NAME_SIZE]; /* of its key: the kind, and then its names */
	json_t *from, *to;                    /* NULL if it was added, or removed */
};

struct lines {
	const struct topology *topology;
	json_t *list;
	json_t *seen; /* hosts, and settings of NICs, that have had their line */
};

/* A list has commas. An option's "on" or "off" is a boolean. */
static void write_value(FILE *out, const json_t *value)
{
	const json_t *item;
	size_t i;

	json_array_foreach(value, i, item) {
		fputs(i ? "," : "", out);
		write_value(out, item);
	}
	if (json_is_array(value) && !json_array_size(value))
		fputs("none", out);
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "on" : "off", out);
	else if (json_is_number(value))
		json_dumpf(value, out, JSON_ENCODE_ANY);
	else if (json_is_string(value) && !strpbrk(json_string_value(value), " \t\n'\""))
		fputs(json_string_value(value), out);
	else if (json_is_string(value)) {
		fputc('\'', out);
		for (const char *at = json_string_value(value); *at; at++)
			fprintf(out, *at == '\'' ? "'\"%c\"'" : "%c", *at);
		fputc('\'', out);
	}
}

/* The key "" is the command's last argument. */
static void write_option(FILE *out, const char *key, const json_t *value)
{
	if (strcmp(key, "up") == 0) {
		fputs(json_is_true(value) ? " --up" : " --down", out);
		return;
	}
	fputs(*key ? " --" : "", out);
	for (const char *at = key; *at; at++)
		fputc(*at == '_' ? '-' : *at, out);
	if (strcmp(key, "drop") == 0 || strcmp(key, "corrupt") == 0)
		return;
	fputc(' ', out);
	write_value(out, value);
}

/* Takes `options`, which may be NULL. */
PRINTF_LIKE(3, 4) static void add(struct lines *lines, json_t *options, const char *format, ...)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	const char *key;
	json_t *value;
	va_list args;

	if (out) {
		va_start(args, format);
		vfprintf(out, format, args);
		va_end(args);
		json_object_foreach(options, key, value)
			write_option(out, key, value);
		if (fclose(out) == 0)
			json_array_append_new(lines->list, json_string(text));
	}
	free(text);
	json_decref(options);
}

static json_t *option(const char *key, json_t *value, const char *otherwise)
{
	return value ? json_pack("{s:O}", key, value) : json_pack("{s:s}", key, otherwise);
}

/* VLAN 0 is the default, and cannot be given. */
static json_t *vlan_option(const char *vlan)
{
	return strcmp(vlan, "0") == 0 ? json_object() : json_pack("{s:s}", "vlan", vlan);
}

static json_t *node_item(const struct lines *lines, const char *kind, const char *node,
			 const char *key)
{
	char item[6 * NAME_SIZE];

	snprintf(item, sizeof(item), "%s %s %s", kind, node, key);
	return topology_item(lines->topology, item);
}

static bool is_first_time(struct lines *lines, const char *kind, const char *name)
{
	char key[4 * NAME_SIZE];

	snprintf(key, sizeof(key), "%s %s", kind, name);
	return !json_object_get(lines->seen, key) &&
	       json_object_set_new(lines->seen, key, json_true()) == 0;
}

static void set_link(struct lines *lines, const struct change *change)
{
	add(lines, option(change->words[2], change->to, "0"), "link set %s", change->words[1]);
}

/* A key such as "tc3.weight" is a class's. `node` is a switch or "all". */
static void set_setting(struct lines *lines, const char *node, const char *key, json_t *value)
{
	const char *dot = strchr(key, '.');
	bool is_all = strcmp(node, "all") == 0;

	if (dot)
		add(lines, option(dot + 1, value, "default"), "qos set %.*s%s%s", (int)(dot - key),
		    key, is_all ? "" : " --switch ", is_all ? "" : node);
	else
		add(lines, option(key, value, "none"), "switch set %s", node);
}

static bool is_same(const json_t *a, const json_t *b)
{
	return a == b || json_equal(a, b);
}

/* Only `all` reaches the NICs, so the switches that differ are then set again. */
static void set_nics(struct lines *lines, const struct change *change)
{
	const char *key = change->words[2];

	if (!is_first_time(lines, "setting", key))
		return;
	set_setting(lines, "all", key, change->to);
	for (uint32_t i = 0; i < lines->topology->switch_count; i++) {
		const char *name = lines->topology->nodes[i].name;
		json_t *own = node_item(lines, "switch", name, key);

		if (!is_same(own, change->to))
			set_setting(lines, name, key, own);
		json_decref(own);
	}
}

static const char *const host_keys[] = {"vlan", "vlans", "address", "address6"};

static bool is_nic_setting(const struct change *change)
{
	for (size_t i = 0; i < ARRAY_SIZE(host_keys); i++)
		if (strcmp(change->words[2], host_keys[i]) == 0)
			return false;
	return strcmp(change->words[0], "host") == 0;
}

static void set_switch(struct lines *lines, const struct change *change)
{
	char key[4 * NAME_SIZE];

	snprintf(key, sizeof(key), "setting %s", change->words[2]);
	if (!json_object_get(lines->seen, key))
		set_setting(lines, change->words[1], change->words[2], change->to);
}

/* Its VLANs and addresses must fit each other, so one command sets them all. */
static void set_host(struct lines *lines, const struct change *change)
{
	if (is_nic_setting(change) || !is_first_time(lines, "host", change->words[1]))
		return;

	json_t *options = json_pack("{s:i}", "vlan", 0);

	for (size_t i = 0; i < ARRAY_SIZE(host_keys); i++)
		json_object_set_new(options, host_keys[i],
				    node_item(lines, "host", change->words[1], host_keys[i]));
	add(lines, options, "host set %s", change->words[1]);
}

/* The keys that differ. One that has gone gets `otherwise`. */
static json_t *changed_options(const struct change *change, const char *otherwise)
{
	json_t *options = json_object(), *value;
	const char *key;

	json_object_foreach(change->to, key, value)
		if (!json_equal(value, json_object_get(change->from, key)))
			json_object_set(options, key, value);
	json_object_foreach(change->from, key, value)
		if (!json_object_get(change->to, key))
			json_object_set_new(options, key, json_string(otherwise));
	return options;
}

static void change_vlan(struct lines *lines, const struct change *change)
{
	add(lines, change->to ? changed_options(change, "none") : NULL, "vlan %s %s",
	    !change->to    ? "del"
	    : change->from ? "set"
			   : "add",
	    change->words[1]);
}

/* Either of "vlan" and "vlans" says all that the port carries. */
static json_t *port_options(const struct change *change)
{
	json_t *options = changed_options(change, "0");

	if (json_object_get(options, "vlan") || json_object_get(options, "vlans")) {
		json_object_set_new(options, "vlan", json_integer(0));
		json_object_del(options, "vlans");
		json_object_update_new(options,
				       json_pack("{s:O*, s:O*}", "vlan",
						 json_object_get(change->to, "vlan"), "vlans",
						 json_object_get(change->to, "vlans")));
	}
	if (json_is_string(json_object_get(options, "up")))
		json_object_set_new(options, "up", json_true());
	json_object_del(options, "spec");
	return options;
}

/* No replay opens a port's device, so another device is no change. */
static void change_port(struct lines *lines, const struct change *change)
{
	json_t *options = change->to ? port_options(change) : NULL;

	if (!change->from)
		json_object_set(options, "", json_object_get(change->to, "spec"));
	if (change->to && !json_object_size(options))
		json_decref(options);
	else
		add(lines, options, "port %s %s --switch %s",
		    !change->to    ? "del"
		    : change->from ? "set"
				   : "add",
		    change->words[2], change->words[1]);
}

static void change_route(struct lines *lines, const struct change *change)
{
	const char *vrf = change->words[2], *flag = *vrf ? " --vrf " : "";

	if (change->from)
		add(lines, NULL, "route del %s%s%s", change->words[1], flag, vrf);
	if (change->to)
		add(lines, json_incref(change->to), "route add %s%s%s", change->words[1], flag,
		    vrf);
}

static void change_member(struct lines *lines, const struct change *change)
{
	add(lines, vlan_option(change->words[2]), "mcast %s %s %s", change->to ? "add" : "del",
	    change->words[1], change->words[3]);
}

static void change_address(struct lines *lines, const struct change *change)
{
	json_t *options = vlan_option(change->words[3]);

	json_object_set(options, "", change->to);
	add(lines, options, "fdb %s %s --switch %s", change->to ? "add" : "del", change->words[2],
	    change->words[1]);
}

/* A rule, a neighbour or a tree, which is removed and made anew. */
static void replace(struct lines *lines, const struct change *change)
{
	const char *kind = change->words[0];
	bool is_tree = strcmp(kind, "tree") == 0;

	if (change->from)
		add(lines, NULL, "%s %s %s", kind, is_tree ? "delete" : "del", change->words[1]);
	if (change->to)
		add(lines,
		    json_is_object(change->to) ? json_incref(change->to)
					       : option("", change->to, ""),
		    "%s %s %s", kind, is_tree ? "create" : "add", change->words[1]);
}

static struct change read_change(const char *key, const json_t *value)
{
	struct change change = {.from = json_object_get(value, "from"),
				.to = json_object_get(value, "to")};

	sscanf(key, "%127s %127s %127s %127s", change.words[0], change.words[1], change.words[2],
	       change.words[3]);
	return change;
}

json_t *script_lines(const struct topology *topology, json_t *changes)
{
	static const struct {
		const char *kind;
		void (*write)(struct lines *lines, const struct change *change);
	} writers[] = {
		{"link", set_link},    {"switch", set_switch},    {"host", set_host},
		{"vlan", change_vlan}, {"port", change_port},     {"route", change_route},
		{"rule", replace},     {"member", change_member}, {"address", change_address},
		{"tree", replace},     {"neighbour", replace},
	};
	struct lines lines = {topology, json_array(), json_object()};
	const char *key;
	json_t *value;

	json_object_foreach(changes, key, value) {
		struct change change = read_change(key, value);

		if (is_nic_setting(&change))
			set_nics(&lines, &change);
	}
	json_object_foreach(changes, key, value) {
		struct change change = read_change(key, value);

		for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
			if (strcmp(change.words[0], writers[i].kind) == 0)
				writers[i].write(&lines, &change);
	}
	json_decref(lines.seen);
	return lines.list;
}
