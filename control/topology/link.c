#include "control/topology/link.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/units.h"
#include "reduce/wire/endpoint.h"

#define RATE_MIN_BPS UINT64_C(1000)
#define RATE_MAX_BPS UINT64_C(100000000000000)
#define DELAY_MAX_NS (10 * NS_PER_S)
#define LINK_MTU_MIN 68 /* RFC 791, section 3.2 */

static bool rate_parse(const char *text, uint64_t *rate_bps, struct error *err)
{
	if (!units_parse_rate(text, rate_bps, err))
		return false;
	if (*rate_bps && (*rate_bps < RATE_MIN_BPS || *rate_bps > RATE_MAX_BPS))
		return error_set(err, "%s is out of range; write %s to %s, or unlimited",
				 units_rate(*rate_bps).text, units_rate(RATE_MIN_BPS).text,
				 units_rate(RATE_MAX_BPS).text);
	return true;
}

static bool delay_parse(const char *text, uint64_t *delay_ns, struct error *err)
{
	if (!units_parse_duration(text, delay_ns, err))
		return false;
	if (*delay_ns > DELAY_MAX_NS)
		return error_set(err, "%s is too long; write at most %s",
				 units_duration(*delay_ns).text, units_duration(DELAY_MAX_NS).text);
	return true;
}

static bool mtu_parse(const char *text, uint16_t *mtu, struct error *err)
{
	uint64_t value = 0;

	if (strcmp(text, "0") != 0 &&
	    !units_parse_count(text, LINK_MTU_MIN, WIRE_MTU_MAX, &value, err))
		return false;
	*mtu = value;
	return true;
}

static bool param_parse(struct link_params *params, const char *key, const char *value,
			struct error *err)
{
	bool up;

	if (strcmp(key, "rate") == 0)
		return rate_parse(value, &params->rate_bps, err);
	if (strcmp(key, "delay") == 0)
		return delay_parse(value, &params->delay_ns, err);
	if (strcmp(key, "jitter") == 0)
		return delay_parse(value, &params->jitter_ns, err);
	if (strcmp(key, "loss") == 0)
		return units_parse_fraction(value, &params->loss, err);
	if (strcmp(key, "duplicate") == 0)
		return units_parse_fraction(value, &params->duplicate, err);
	if (strcmp(key, "mtu") == 0)
		return mtu_parse(value, &params->mtu, err);
	if (strcmp(key, "up") != 0)
		return error_set(err, "a link has no such setting; "
				      "use rate, delay, jitter, loss, duplicate, mtu or up");
	if (!units_parse_bool(value, &up, err))
		return false;
	params->down = !up;
	return true;
}

bool link_params_set(struct link_params *params, const char *key, const char *value,
		     struct error *err)
{
	struct link_params changed = *params;

	if (!param_parse(&changed, key, value, err))
		return error_wrap(err, "%s", text_quote(key).text);
	*params = changed;
	return true;
}

json_t *link_params_to_json(const struct link_params *params, const struct link_params *base)
{
	json_t *object = json_pack(
		"{ss ss ss ss ss si sb}", "rate", units_rate(params->rate_bps).text, "delay",
		units_duration(params->delay_ns).text, "jitter",
		units_duration(params->jitter_ns).text, "loss", units_fraction(params->loss).text,
		"duplicate", units_fraction(params->duplicate).text, "mtu", params->mtu, "up",
		!params->down);
	json_t *common = base ? link_params_to_json(base, NULL) : NULL, *value;
	const char *key;

	json_object_foreach(common, key, value)
		if (json_equal(json_object_get(object, key), value))
			json_object_del(object, key);
	json_decref(common);
	return object;
}

bool link_name_parse(const char *text, struct link_name *name, struct error *err)
{
	uint64_t number = 1;
	int length = 0;

	_Static_assert(NAME_SIZE == 64, "the widths below");
	if (sscanf(text, " %64[^:/ ] : %64[^/ ] %n", name->ends[0], name->ends[1], &length) != 2 ||
	    (text[length] && text[length] != '/'))
		return error_set(err, "a link is named by its two ends; write them as in h1:s1");
	if (text[length] && !units_parse_count(text + length + 1, 1, NODE_PORTS_MAX, &number, err))
		return error_wrap(err, "its number");
	name->parallel = number - 1;
	return true;
}

bool topology_find_link(const struct topology *topology, const char *name, uint32_t *link,
			struct error *err)
{
	struct topology_link wanted = {0};
	struct link_name parts;

	if (!link_name_parse(name, &parts, err) ||
	    !topology_find_node(topology, parts.ends[0], &wanted.ends[0], err) ||
	    !topology_find_node(topology, parts.ends[1], &wanted.ends[1], err))
		return error_wrap(err, "link \"%s\"", text_quote(name).text);
	wanted.parallel = parts.parallel;
	for (uint32_t i = 0; i < topology->link_count; i++) {
		if (link_key(&topology->links[i]) == link_key(&wanted)) {
			*link = i;
			return true;
		}
	}
	return error_set(err, "there is no link \"%s\"; `sumwire link list` shows them all",
			 text_quote(name).text);
}

struct name_text topology_port_name(const struct topology *topology, uint32_t link, unsigned end)
{
	const struct topology_link *wire = &topology->links[link];
	const char *far = topology->nodes[wire->ends[!end]].name;
	struct name_text name;

	if (wire->parallel)
		snprintf(name.text, sizeof(name.text), "%.*s/%u", PARALLEL_NAME_MAX, far,
			 wire->parallel % NODE_PORTS_MAX + 1);
	else
		name_copy(name.text, far);
	return name;
}

struct link_text topology_link_name(const struct topology *topology, uint32_t link)
{
	struct link_text name;

	snprintf(name.text, sizeof(name.text), "%s:%s",
		 topology->nodes[topology->links[link].ends[0]].name,
		 topology_port_name(topology, link, 0).text);
	return name;
}

bool topology_find_link_port(const struct topology *topology, uint32_t node, const char *name,
			     uint32_t *link)
{
	for (*link = 0; *link < topology->link_count; ++*link) {
		const uint32_t *ends = topology->links[*link].ends;

		if ((ends[0] == node || ends[1] == node) &&
		    strcmp(topology_port_name(topology, *link, ends[1] == node).text, name) == 0)
			return true;
	}
	return false;
}
