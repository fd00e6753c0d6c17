#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/units.h"
#include "control/topology/build.h"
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
		return error_wrap(err, "%s", shown(key).text);
	*params = changed;
	return true;
}

/* Switches come first among the nodes, so with the higher index first a host is ends[0]. */
static bool ends_parse(const struct topology *topology, const char *name, uint32_t ends[2],
		       struct error *err)
{
	char first[NAME_SIZE + 1], second[NAME_SIZE + 1], more;
	uint32_t a, b;

	_Static_assert(NAME_SIZE == 64, "the widths below");
	if (sscanf(name, " %64[^: ] : %64s %c", first, second, &more) != 2)
		return error_set(err, "a link is named by its two ends; write them as in h1:s1");
	if (!topology_find_node(topology, first, &a, err) ||
	    !topology_find_node(topology, second, &b, err))
		return false;
	ends[0] = MAX(a, b);
	ends[1] = MIN(a, b);
	return true;
}

static bool link_between(const struct topology *topology, const uint32_t ends[2], uint32_t *link)
{
	for (uint32_t i = 0; i < topology->link_count; i++) {
		if (topology->links[i].ends[0] == ends[0] &&
		    topology->links[i].ends[1] == ends[1]) {
			*link = i;
			return true;
		}
	}
	return false;
}

bool topology_find_link(const struct topology *topology, const char *name, uint32_t *link,
			struct error *err)
{
	uint32_t ends[2];

	if (!ends_parse(topology, name, ends, err))
		return error_wrap(err, "link \"%s\"", shown(name).text);
	return link_between(topology, ends, link) ||
	       error_set(err, "there is no link \"%s\"; `sumwire link list` shows them all",
			 shown(name).text);
}

static bool link_append(struct topology *topology, const struct topology_link *link,
			struct error *err)
{
	struct topology_link *links =
		reallocarray(topology->links, topology->link_count + 1, sizeof(*links));

	if (!links)
		return error_set(err, "link: %m");
	topology->links = links;
	links[topology->link_count++] = *link;
	return true;
}

bool topology_add_link(struct topology *topology, const char *name,
		       const struct link_params *params, struct error *err)
{
	struct topology_link link = {.params = *params};
	uint32_t earlier;

	if (!ends_parse(topology, name, link.ends, err))
		return error_wrap(err, "link \"%s\"", shown(name).text);
	if (topology->nodes[link.ends[0]].kind == topology->nodes[link.ends[1]].kind)
		return error_set(err, "link \"%s\": " ONE_SWITCH "; link a host to %s",
				 shown(name).text, topology->nodes[0].name);
	if (link_between(topology, link.ends, &earlier))
		return error_set(err,
				 "link \"%s\" is given twice: " ONE_SWITCH
				 ", with one link to each host; keep one",
				 shown(name).text);
	return link_append(topology, &link, err);
}

static int link_compare(const void *a, const void *b)
{
	const struct topology_link *left = a, *right = b;

	return (int)left->ends[0] - (int)right->ends[0];
}

bool topology_link_rest(struct topology *topology, const struct link_params *params,
			struct error *err)
{
	for (uint32_t host = 1; host < topology->node_count; host++) {
		struct topology_link link = {.ends = {host, 0}, .params = *params};
		uint32_t earlier;

		if (!link_between(topology, link.ends, &earlier) &&
		    !link_append(topology, &link, err))
			return false;
	}
	if (topology->links)
		qsort(topology->links, topology->link_count, sizeof(*topology->links),
		      link_compare);
	return true;
}
