#include "switch/rpc/script_lines.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/name.h"

#define KEY_WORDS 4
/* A step takes 4,096 bytes, and quoting may add to these. */
#define PATCH_BYTES 2048
#define ORDER_KEY "order rules"

struct change {
	char words[KEY_WORDS][2 * NAME_SIZE]; /* of its key: the kind, and then its names */
	json_t *from, *to;                    /* NULL if it was added, or removed */
};

typedef void change_writer(json_t *lines, const struct change *change);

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
PRINTF_LIKE(3, 4) static void add(json_t *lines, json_t *options, const char *format, ...)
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
			json_array_append_new(lines, json_string(text));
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

static void set_link(json_t *lines, const struct change *change)
{
	add(lines, option(change->words[2], change->to, "0"), "link set %s", change->words[1]);
}

/* A key such as "tc3.weight" is a class's. */
static void set_switch(json_t *lines, const struct change *change)
{
	const char *name = change->words[1], *key = change->words[2], *dot = strchr(key, '.');

	if (dot)
		add(lines, option(dot + 1, change->to, "default"), "qos set %.*s --switch %s",
		    (int)(dot - key), key, name);
	else
		add(lines, option(key, change->to, "none"), "switch set %s", name);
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

static void change_vlan(json_t *lines, const struct change *change)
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
static void change_port(json_t *lines, const struct change *change)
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

static void change_route(json_t *lines, const struct change *change)
{
	const char *vrf = change->words[2], *flag = *vrf ? " --vrf " : "";

	if (change->from)
		add(lines, NULL, "route del %s%s%s", change->words[1], flag, vrf);
	if (change->to)
		add(lines, json_incref(change->to), "route add %s%s%s", change->words[1], flag,
		    vrf);
}

static void change_member(json_t *lines, const struct change *change)
{
	add(lines, vlan_option(change->words[2]), "mcast %s %s %s", change->to ? "add" : "del",
	    change->words[1], change->words[3]);
}

static void change_address(json_t *lines, const struct change *change)
{
	json_t *options = vlan_option(change->words[3]);

	json_object_set(options, "", change->to);
	add(lines, options, "fdb %s %s --switch %s", change->to ? "add" : "del", change->words[2],
	    change->words[1]);
}

/* A rule, a neighbour or a tree, which is removed and made anew. */
static void replace(json_t *lines, const struct change *change)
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

/* NULL if there is no command for that kind of item alone. */
static change_writer *find_writer(const struct change *change)
{
	static const struct {
		const char *kind;
		change_writer *write;
	} writers[] = {
		{"link", set_link},        {"switch", set_switch},      {"vlan", change_vlan},
		{"port", change_port},     {"route", change_route},     {"rule", replace},
		{"member", change_member}, {"address", change_address}, {"tree", replace},
		{"neighbour", replace},
	};

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		if (strcmp(change->words[0], writers[i].kind) == 0)
			return writers[i].write;
	return NULL;
}

/* `rule add` puts a rule last, and `rule del` leaves the others in their order. */
static bool keeps_order(const struct change *change, const json_t *changes)
{
	const json_t *order = json_object_get(json_object_get(changes, ORDER_KEY), "to");
	const char *last = json_string_value(json_array_get(order, json_array_size(order) - 1));

	if (strcmp(change->words[0], "rule") != 0)
		return !json_object_get(changes, ORDER_KEY);
	return !change->to || (last && strcmp(last, change->words[1]) == 0);
}

/* One item, or settings of links, which depend on nothing. */
static bool has_commands(json_t *changes)
{
	size_t count = json_object_size(changes) - !!json_object_get(changes, ORDER_KEY);
	const char *key;
	json_t *value;

	json_object_foreach(changes, key, value) {
		struct change change = read_change(key, value);

		if (strcmp(key, ORDER_KEY) != 0 &&
		    (!find_writer(&change) || !keeps_order(&change, changes) ||
		     (count > 1 && find_writer(&change) != set_link)))
			return false;
	}
	return count > 0;
}

static void add_patch(json_t *lines, json_t *items, bool has_more)
{
	char *text = json_dumps(items, 0);

	if (text)
		add(lines, json_pack("{s:s}", "", text), "config patch%s",
		    has_more ? " --more" : "");
	free(text);
	json_object_clear(items);
}

static void add_patches(json_t *lines, json_t *changes)
{
	json_t *items = json_object(), *change;
	const char *key;
	size_t bytes = 0;

	json_object_foreach(changes, key, change) {
		json_t *value = json_object_get(change, "to") ?: json_null();
		size_t more = strlen(key) + sizeof("\"\": , ") +
			      json_dumpb(value, NULL, 0, JSON_ENCODE_ANY);

		if (bytes && bytes + more > PATCH_BYTES) {
			add_patch(lines, items, true);
			bytes = 0;
		}
		json_object_set(items, key, value);
		bytes += more;
	}
	if (bytes)
		add_patch(lines, items, false);
	json_decref(items);
}

static void add_commands(json_t *lines, json_t *changes)
{
	const char *key;
	json_t *value;

	json_object_foreach(changes, key, value) {
		struct change change = read_change(key, value);
		change_writer *write = find_writer(&change);

		if (write)
			write(lines, &change);
	}
}

json_t *script_lines(json_t *changes)
{
	json_t *lines = json_array(), *items = json_copy(changes);

	json_object_del(items, "script");
	(has_commands(items) ? add_commands : add_patches)(lines, items);
	json_decref(items);
	return lines;
}
