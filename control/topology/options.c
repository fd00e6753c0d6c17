#include "control/topology/options.h"

#include "control/topology/link.h"

#define SCALE_UP_RATE "scale-up-rate"
#define SETTING_OPTION(field, option, type, value, help) {option, value, help},

const struct fabric_option fabric_options[FABRIC_OPTION_COUNT + 1] = {
	{"rate", "RATE",
	 "bits per second on every link, such as 1G (default: unlimited; sim: 100G)"},
	{SCALE_UP_RATE, "RATE", "the same within scale-up domains, whatever --rate says"},
	{"delay", "TIME", "one-way delay of every link, such as 10us"},
	{"jitter", "TIME", "extra delay up to this, drawn for each packet; it reorders"},
	{"loss", "PERCENT", "share of packets that every link loses, such as 1%"},
	{"duplicate", "PERCENT", "share of packets that every link delivers twice"},
	{"mtu", "BYTES", "largest IP packet, 1280 to 9216 (default: 9000)"},
	{"seed", "N", "seed of all that is drawn at random (default: 1)"},
	SETTINGS(SETTING_OPTION)};

/*
 * Checks the value by itself first, so that it is refused in a topology without nodes or links too.
 */
static bool nodes_set(struct topology *topology, const char *name, const char *value,
		      struct error *err)
{
	bool good = settings_set(&(struct settings){0}, name, value, err);

	for (uint32_t i = 0; good && i < topology->node_count; i++)
		good = settings_set(&topology->nodes[i].settings, name, value, err);
	return good;
}

static bool links_set(struct topology *topology, const char *name, const char *value,
		      struct error *err)
{
	bool good = link_params_set(&(struct link_params){0}, name, value, err);

	for (uint32_t i = 0; good && i < topology->link_count; i++)
		good = link_params_set(&topology->links[i].params, name, value, err);
	return good;
}

/* A host's link to its own chip is no part of the mesh. */
static bool scale_up_set(struct topology *topology, const char *value, struct error *err)
{
	const struct topology_node *nodes = topology->nodes;
	struct link_params params = {0};

	if (!link_params_set(&params, "rate", value, err)) {
		const struct error cause = *err;

		return error_set(err, "scale-up-%s", cause.text);
	}
	if (topology->node_count && !topology->scale_up)
		return error_set(err, SCALE_UP_RATE ": this fabric has one network; use --rate");
	for (uint32_t i = 0; i < topology->link_count; i++) {
		struct topology_link *link = &topology->links[i];

		if (topology_is_scale_up_link(topology, i) &&
		    (topology_hosts_forward(topology) || nodes[link->ends[0]].kind == NODE_SWITCH))
			link->params.rate_bps = params.rate_bps;
	}
	return true;
}

static bool option_set(struct topology *topology, const char *name, const char *value,
		       struct error *err)
{
	if (strcmp(name, "mtu") == 0 || strcmp(name, "seed") == 0)
		return topology_set(topology, name, value, err);
	if (strcmp(name, SCALE_UP_RATE) == 0)
		return scale_up_set(topology, value, err);
	return settings_have(name) ? nodes_set(topology, name, value, err)
				   : links_set(topology, name, value, err);
}

static bool option_apply(struct topology *topology, const char *name, const char *value,
			 struct error *err)
{
	const struct fabric_option *option = fabric_options;
	struct error cause;

	while (option->name && strcmp(option->name, name) != 0)
		option++;
	if (!option->name)
		return error_set(err, "there is no fabric option --%s", text_quote(name).text);
	if (!value)
		return error_set(err, "--%s: its value must be text, as it is typed", name);
	return option_set(topology, name, value, &cause) || error_set(err, "--%s", cause.text);
}

bool fabric_option_check(const char *name, const char *value, struct error *err)
{
	return option_apply(&(struct topology){0}, name, value, err);
}

bool fabric_options_apply(struct topology *topology, const json_t *options, struct error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)options, name, value)
		if (!option_apply(topology, name, json_string_value(value), err))
			return false;
	/* Again, since --rate may have come after it. */
	value = json_object_get(options, SCALE_UP_RATE);
	if (value && !option_apply(topology, SCALE_UP_RATE, json_string_value(value), err))
		return false;
	for (uint32_t i = 0; i < topology->node_count; i++)
		if (!settings_check(&topology->nodes[i].settings, err))
			return error_wrap(err, "%s", topology->nodes[i].name);
	for (uint32_t i = 0; i < topology->vlan_count; i++)
		if (topology->vlans[i].mtu > topology->mtu)
			return error_set(err,
					 "--mtu: VLAN %u has an mtu of %u; write at least that",
					 topology->vlans[i].id, topology->vlans[i].mtu);
	return true;
}
