#include "switch/rpc/link.h"

#include <stdlib.h>

#include "control/topology/calibration.h"
#include "control/topology/fields.h"
#include "control/topology/link.h"
#include "switch/rpc/port_status.h"
#include "switch/running/commit.h"

static json_t *link_json(const struct topology *topology, uint32_t link)
{
	const struct link_params *params = &topology->links[link].params;

	return json_pack("{s:s, s:b, s:I, s:I, s:I, s:f, s:f, s:i}", "name",
			 topology_link_name(topology, link).text, "up", !params->down, "rate_bps",
			 (json_int_t)params->rate_bps, "delay_ns", (json_int_t)params->delay_ns,
			 "jitter_ns", (json_int_t)params->jitter_ns, "loss", params->loss,
			 "duplicate", params->duplicate, "mtu",
			 params->mtu ? MIN(params->mtu, topology->mtu) : topology->mtu);
}

static json_t *links_json(const struct topology *topology, uint32_t first, uint32_t count,
			  struct error *err)
{
	json_t *links = json_array();

	for (uint32_t i = first; i < first + count; i++)
		links = value_append(links, link_json(topology, i));
	return rpc_result(json_pack("{s:o}", "links", links), err);
}

static json_t *list_links(void *context, json_t *params UNUSED, struct error *err)
{
	struct running *running = context;
	const struct topology *topology = running->topology;
	struct link_faults *faults = calloc(topology->link_count + 1, sizeof(*faults));
	json_t *links = faults && port_find_link_faults(running, faults) ? json_array() : NULL;

	for (uint32_t i = 0; links && i < topology->link_count; i++) {
		const uint32_t *ends = topology->links[i].ends;

		if (!topology_manager_is_here(topology) && !topology_is_here(topology, ends[0]) &&
		    !topology_is_here(topology, ends[1]))
			continue;

		json_t *link = link_json(topology, i), *degraded;

		if (faults[i].silent)
			link = value_put(link, "silent", json_true());
		if (faults[i].no_carrier)
			link = value_put(link, "no_carrier", json_true());
		if (running_manager(running) && !topology->links[i].params.down &&
		    (degraded = manager_degraded_link(running_manager(running), i)))
			link = value_put(link, "degraded", degraded);
		links = value_append(links, link);
	}
	free(faults);
	return rpc_result(json_pack("{s:o}", "links", links), err);
}

static bool read_settings(const json_t *params, struct link_params *link, struct error *err)
{
	/* With the unit of a bare number. */
	static const char *const quantities[][2] = {
		{"rate", ""}, {"delay", "ns"},   {"jitter", "ns"},
		{"loss", ""}, {"duplicate", ""}, {"mtu", ""},
	};
	const json_t *up = json_object_get(params, "up");

	for (size_t i = 0; i < ARRAY_SIZE(quantities); i++) {
		const char *key = quantities[i][0], *unit = quantities[i][1];
		const json_t *value = json_object_get(params, key);

		if (value && !link_params_set(link, key, rpc_quantity(value, unit).text, err))
			return false;
	}
	if (up)
		link->down = json_is_false(up);
	return true;
}

bool link_change(struct running *running, const json_t *params, uint32_t first, uint32_t count,
		 struct error *err)
{
	struct topology *draft = commit_begin(running, err);
	bool is_read = draft;

	for (uint32_t i = first; is_read && i < first + count; i++) {
		struct link_params *link = &draft->links[i].params;

		is_read = read_settings(params, link, err);
		if (running->is_calibrated && json_object_get(params, "rate"))
			link->rate_bps = calibration_link_bps(draft, i, link->rate_bps);
	}
	return commit_draft_if(is_read, running, draft, err);
}

static json_t *set_links(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	const struct topology *topology = running->topology;
	const char *name = rpc_text(params, "link");
	bool all = strcmp(name, "all") == 0;
	uint32_t first = 0, count = all ? topology->link_count : 1;

	if (!all && !topology_find_link(topology, name, &first, err))
		return NULL;
	if (count == 0) {
		error_format(
			err,
			"the topology has no links, only ports; `sumwire port set` changes those");
		return NULL;
	}
	if (link_change(running, params, first, count, err))
		return links_json(topology, first, count, err);
	error_prepend(err, "link \"%s\"", text_quote(name).text);
	return NULL;
}

const struct rpc_method link_methods[] = {
	{"link.list", list_links, NULL},
	{"link.set", set_links, RPC_PARAMS({"link", RPC_TEXT, RPC_REQUIRED}, LINK_SETTING_PARAMS)},
	{0},
};
