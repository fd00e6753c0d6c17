/* The items under `rules`. */
#include "dataplane/api/rule.h"

#include <stdlib.h>

#include "base/units.h"
#include "control/pcap/filter.h"
#include "control/topology/items/kind.h"
#include "control/topology/link.h"
#include "control/topology/port.h"

#define COUNT_MAX (UINT64_C(1) << 53) /* that every reader of JSON takes exactly */

/* Each ends with NULL. RULE_ALL has no key. */
static const char *const place_keys[] = {"link", "port", "host", NULL};
static const char *const selector_keys[] = {"nth", "every", "share", NULL};
static const char *const action_keys[] = {[RULE_DROP] = "drop",
					  [RULE_DELAY] = "delay",
					  [RULE_CORRUPT] = "corrupt",
					  [RULE_MIRROR] = "mirror",
					  NULL};
static const char *const direction_names[] = {
	[1U << RULE_IN] = "in", [1U << RULE_OUT] = "out", [RULE_BOTH_DIRECTIONS] = "both"};

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct rule *)a)->name, ((const struct rule *)b)->name);
}

static bool parse_name(const struct topology *topology UNUSED, struct fields *fields, void *entry)
{
	return fields_require(fields, "name", &rule_kind.schema) &&
	       fields_name(fields, "name", "rule", ((struct rule *)entry)->name);
}

/* Which of the keys was given, or -1. */
static bool find_one_of(struct fields *fields, const char *const *keys, int *found)
{
	*found = -1;
	for (int i = 0; keys[i]; i++) {
		if (!fields_have(fields, keys[i]))
			continue;
		if (*found >= 0)
			return fields_fail(fields, keys[i],
					   "the rule has %s already; keep one, or write two rules",
					   keys[*found]);
		*found = i;
	}
	return true;
}

static bool parse_link(const struct topology *topology, struct fields *fields, struct rule *rule)
{
	const char *text = fields_text(fields, "link"), *from = fields_text(fields, "from");
	struct link_name name;
	uint32_t link;

	if (fields_have(fields, "direction"))
		return fields_fail(fields, "direction",
				   "that is for a port; on a link, name the sender with from");
	if (!topology_find_link(topology, text, &link, fields->err) ||
	    !link_name_parse(text, &name, fields->err)) {
		fields->faulty = "link";
		return false;
	}
	if (from && strcmp(from, name.ends[0]) != 0 && strcmp(from, name.ends[1]) != 0)
		return fields_fail(fields, "from", "\"%s\" is no end of the link; write %s or %s",
				   text_quote(from).text, name.ends[0], name.ends[1]);

	const uint32_t *ends = topology->links[link].ends;
	unsigned end = strcmp(topology->nodes[ends[1]].name, from ?: name.ends[0]) == 0;

	rule->is_on_link = true;
	rule->place.node = ends[end];
	name_copy(rule->place.port, topology_port_name(topology, link, end).text);
	rule->directions = from ? 1U << RULE_OUT : RULE_BOTH_DIRECTIONS;
	return true;
}

static bool parse_direction(struct fields *fields, const char *otherwise, struct rule *rule)
{
	const char *direction = fields_text(fields, "direction") ?: otherwise;

	if (fields_have(fields, "from"))
		return fields_fail(fields, "from",
				   "that is for a link; write direction in or out instead");
	for (rule->directions = RULE_BOTH_DIRECTIONS; rule->directions; rule->directions--)
		if (strcasecmp(direction, direction_names[rule->directions]) == 0)
			return true;
	return fields_fail(fields, "direction", "\"%s\" is not a direction; write in, out or both",
			   text_quote(direction).text);
}

static bool parse_port(const struct topology *topology, struct fields *fields, struct rule *rule)
{
	return (topology_port_path_parse(topology, fields_text(fields, "port"), &rule->place.node,
					 rule->place.port, fields->err) ||
		fields_blame(fields, "port")) &&
	       parse_direction(fields, "both", rule);
}

/* What the host sends, on all its links. */
static bool parse_host(const struct topology *topology, struct fields *fields, struct rule *rule)
{
	if (!topology_find_node(topology, fields_text(fields, "host"), &rule->place.node,
				fields->err))
		return fields_blame(fields, "host");
	if (topology->nodes[rule->place.node].kind != NODE_HOST)
		return fields_fail(fields, "host", "%s is a switch; name one of its links or ports",
				   topology->nodes[rule->place.node].name);
	return parse_direction(fields, "out", rule);
}

static bool parse_place(const struct topology *topology, struct fields *fields, struct rule *rule)
{
	int place;

	if (!find_one_of(fields, place_keys, &place))
		return false;
	if (place < 0)
		return error_set(fields->err,
				 "rule %s has no place; give it a link, a port or a host",
				 rule->name);
	if (fields_have(fields, "link"))
		return parse_link(topology, fields, rule);
	return (fields_have(fields, "port") ? parse_port : parse_host)(topology, fields, rule);
}

static bool parse_filter(struct fields *fields, struct rule *rule)
{
	if (!fields_have(fields, "filter"))
		return true;

	char *line = fields_line(fields, "filter");
	bool fits = line && (strlen(line) < sizeof(rule->filter) ||
			     fields_fail(fields, "filter", "it is longer than %d bytes; shorten it",
					 RULE_FILTER_SIZE - 1));

	if (fits)
		memcpy(rule->filter, line, strlen(line));
	free(line);
	if (fits && rule_filter_check(rule->filter, fields->err))
		return true;
	fields->faulty = "filter";
	return false;
}

static bool parse_selector(struct fields *fields, struct rule *rule)
{
	uint64_t burst = 1;
	int key;

	if (!find_one_of(fields, selector_keys, &key) ||
	    !fields_count(fields, "burst", 1, RULE_BURST_MAX, &burst))
		return false;
	rule->selector = RULE_NTH + key;
	rule->burst = burst;
	if (rule->selector == RULE_ALL)
		return burst == 1 || fields_fail(fields, "burst",
						 "say when one starts, with nth, every or share");
	if (rule->selector == RULE_SHARE)
		return units_parse_fraction(fields_text(fields, "share"), &rule->share,
					    fields->err) ||
		       fields_blame(fields, "share");
	if (!fields_count(fields, selector_keys[key], 1, COUNT_MAX, &rule->n))
		return false;
	return rule->selector != RULE_EVERY || burst <= rule->n ||
	       fields_fail(fields, "burst", "it would last beyond the next one; write at most %u",
			   (unsigned)rule->n);
}

static bool find_host(const struct topology *topology, const char *name, uint32_t *node)
{
	return topology_find_node(topology, name, node, &(struct error){0}) &&
	       topology->nodes[*node].kind == NODE_HOST;
}

/* A port on a device, or a host. A switch's port to a host stands for the host. */
static bool parse_mirror(const struct topology *topology, const char *text, struct rule_place *to,
			 struct error *err)
{
	uint32_t host;

	if (find_host(topology, text, &to->node))
		return true;
	if (!topology_port_path_parse(topology, text, &to->node, to->port, err))
		return false;
	if (topology_find_link_port(topology, to->node, to->port, &(uint32_t){0}) &&
	    find_host(topology, to->port, &host))
		*to = (struct rule_place){.node = host};
	return true;
}

/* A link between daemons is mirrored at the end whose daemon has the mirror. */
static void move_to_mirror(const struct topology *topology, struct rule *rule)
{
	uint32_t daemon = topology->nodes[rule->mirror.node].daemon, link;

	if (topology->nodes[rule->place.node].daemon == daemon ||
	    !topology_find_link_port(topology, rule->place.node, rule->place.port, &link))
		return;

	const uint32_t *ends = topology->links[link].ends;
	unsigned far = ends[0] == rule->place.node;

	if (topology->nodes[ends[far]].daemon != daemon)
		return;
	rule->place = (struct rule_place){.node = ends[far]};
	name_copy(rule->place.port, topology_port_name(topology, link, far).text);
	if (rule->directions != RULE_BOTH_DIRECTIONS)
		rule->directions = 1U << RULE_IN;
}

static bool parse_action(const struct topology *topology, struct fields *fields, struct rule *rule)
{
	static const enum rule_action flags[] = {RULE_DROP, RULE_CORRUPT};
	int action;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		bool is_set = false;

		if (!fields_flag(fields, action_keys[flags[i]], &is_set))
			return false;
		if (!is_set)
			json_object_del(fields->object, action_keys[flags[i]]);
	}
	if (!find_one_of(fields, action_keys, &action))
		return false;
	if (action < 0)
		return error_set(fields->err,
				 "rule %s has no action; give it drop, delay, corrupt or mirror",
				 rule->name);
	rule->action = action;

	const char *text = fields_text(fields, action_keys[action]);

	if ((action == RULE_DELAY && !units_parse_duration_between(text, 1, RULE_DELAY_MAX_NS,
								   &rule->delay_ns, fields->err)) ||
	    (action == RULE_MIRROR && !parse_mirror(topology, text, &rule->mirror, fields->err)))
		return fields_blame(fields, action_keys[action]);
	if (action == RULE_MIRROR && rule->is_on_link)
		move_to_mirror(topology, rule);
	return true;
}

static bool parse(const struct topology *topology, struct fields *fields, struct item *item)
{
	struct rule *rule = item->entries;

	return parse_place(topology, fields, rule) && parse_filter(fields, rule) &&
	       parse_selector(fields, rule) && parse_action(topology, fields, rule);
}

static bool check_mirror(const struct topology *topology, const struct rule *rule,
			 struct error *err)
{
	const struct rule_place *to = &rule->mirror;

	if (to->port[0] && !topology_check_port_exists(topology, to->node, to->port, err))
		return false;
	if (to->port[0] && !topology_device_of(topology, to->node, to->port))
		return error_set(err, "%s is no switch's port on a device; name one, or a host",
				 topology_path(topology, to->node, to->port).text);
	if (topology->nodes[to->node].daemon != topology->nodes[rule->place.node].daemon)
		return error_set(err, "that is on daemon %s, and the rule on %s; name a port there",
				 topology_daemon_of(topology, to->node)->name,
				 topology_daemon_of(topology, rule->place.node)->name);
	return true;
}

static bool check(const struct topology *topology, void *entry, struct error *err)
{
	const struct rule *rule = entry;

	return (rule->is_on_link || !rule->place.port[0] ||
		topology_check_port_exists(topology, rule->place.node, rule->place.port, err)) &&
	       (rule->action != RULE_MIRROR || check_mirror(topology, rule, err) ||
		error_wrap(err, "mirror"));
}

static json_t *place_to_json(const struct topology *topology, const struct rule *rule)
{
	const char *node = topology->nodes[rule->place.node].name;
	bool is_one_way = rule->directions != RULE_BOTH_DIRECTIONS;
	bool is_out = rule->directions == 1U << RULE_OUT;
	char far[NAME_SIZE];

	text_format(far, sizeof(far), "%.*s", (int)strcspn(rule->place.port, "/"),
		    rule->place.port);
	if (rule->is_on_link)
		return json_pack("{ss++ ss*}", "link", node, ":", rule->place.port, "from",
				 is_out       ? node
				 : is_one_way ? far
					      : NULL);
	if (!rule->place.port[0])
		return json_pack("{ss ss*}", "host", node, "direction",
				 is_out ? NULL : direction_names[rule->directions]);
	return json_pack("{ss ss*}", "port",
			 topology_path(topology, rule->place.node, rule->place.port).text,
			 "direction", is_one_way ? direction_names[rule->directions] : NULL);
}

static json_t *action_to_json(const struct topology *topology, const struct rule *rule)
{
	if (rule->action == RULE_DELAY)
		return json_string(units_duration(rule->delay_ns).text);
	if (rule->action == RULE_MIRROR)
		return json_string(
			topology_path(topology, rule->mirror.node, rule->mirror.port).text);
	return json_true();
}

static json_t *to_json(const struct topology *topology, struct item item)
{
	const struct rule *rule = item.entries;
	json_t *object =
		value_merge(json_pack("{ss}", "name", rule->name), place_to_json(topology, rule));

	if (rule->filter[0])
		object = value_put(object, "filter", json_string(rule->filter));
	if (rule->selector != RULE_ALL)
		object = value_put(object, selector_keys[rule->selector - RULE_NTH],
				   rule->selector == RULE_SHARE
					   ? json_string(units_fraction(rule->share).text)
					   : json_integer((json_int_t)rule->n));
	if (rule->burst > 1)
		object = value_put(object, "burst", json_integer(rule->burst));
	return value_put(object, action_keys[rule->action], action_to_json(topology, rule));
}

const struct item_kind rule_kind = {
	.name = "rule",
	.section = "rules",
	.schema =
		{
			.what = "a rule",
			.example = "{name: third, link: h1:s1, nth: 3, drop: true}",
			.keys = {"name", "link", "from", "port", "host", "direction", "filter",
				 "nth", "every", "share", "burst", "drop", "delay", "corrupt",
				 "mirror"},
		},
	.words = {"name"},
	ITEM_ARRAY(rules, rule_count),
	.max = RULES_MAX,
	.compare = compare,
	.parse_name = parse_name,
	.parse = parse,
	.check = check,
	.to_json = to_json,
};
