#include <stdio.h>

#include "base/units.h"
#include "control/topology/build.h"

#define PARAMETERS_MAX 4

struct preset {
	const char *name, *example;
	struct parameter {
		const char *name;
		uint64_t max; /* the least is 1 */
	} parameters[PARAMETERS_MAX];
	/* NULL for the fabrics of several switches, whose names are not taken for files. */
	bool (*build)(struct topology *topology, const uint64_t *values, struct error *err);
};

static bool star_build(struct topology *topology, const uint64_t *values, struct error *err)
{
	uint32_t hosts = values[0];
	struct topology_node node = topology_default_switch(TOPOLOGY_SUBNET_DEFAULT, hosts);

	if (!topology_add_node(topology, &node, err))
		return false;
	for (uint32_t rank = 0; rank < hosts; rank++) {
		node = topology_default_host(TOPOLOGY_SUBNET_DEFAULT, rank);
		if (!topology_add_node(topology, &node, err))
			return false;
	}
	return topology_link_rest(topology, &(struct link_params){0}, err);
}

static const struct preset presets[] = {
	{"star", "star:hosts=8", {{"hosts", TOPOLOGY_HOSTS_MAX}}, star_build},
	{.name = "leaf-spine"},
	{.name = "fat-tree"},
	{.name = "planes"},
	{.name = "torus"},
	{.name = "nvl72"},
};

static const struct preset *preset_find(const char *source)
{
	size_t length = strcspn(source, ":");

	for (size_t i = 0; i < ARRAY_SIZE(presets); i++)
		if (strlen(presets[i].name) == length &&
		    strncasecmp(presets[i].name, source, length) == 0)
			return &presets[i];
	return NULL;
}

bool preset_matches(const char *source)
{
	return preset_find(source);
}

/* `text` is "KEY=VALUE". A value of 0 has not been given yet. */
static bool parameter_parse(const struct preset *preset, char *text, uint64_t *values,
			    struct error *err)
{
	const char *key = strsep(&text, "=");

	for (size_t i = 0; text && i < PARAMETERS_MAX && preset->parameters[i].name; i++) {
		if (strcasecmp(key, preset->parameters[i].name) != 0)
			continue;
		if (values[i])
			return error_set(err, "%s is given twice; keep one", key);
		return units_parse_count(text, 1, preset->parameters[i].max, &values[i], err) ||
		       error_wrap(err, "%s", key);
	}
	return error_set(err, "\"%s\" sets none of its parameters; write it as in %s",
			 shown(key).text, preset->example);
}

static bool parameters_parse(const struct preset *preset, const char *text, uint64_t *values,
			     struct error *err)
{
	char copy[128], *rest;

	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return error_set(err, "it is too long; write it as in %s", preset->example);
	for (char *item = strtok_r(copy, ":, ", &rest); item; item = strtok_r(NULL, ", ", &rest))
		if (!parameter_parse(preset, item, values, err))
			return false;
	for (size_t i = 0; i < PARAMETERS_MAX && preset->parameters[i].name; i++)
		if (!values[i])
			return error_set(err, "%s is missing; write it as in %s",
					 preset->parameters[i].name, preset->example);
	return true;
}

bool preset_build(struct topology *topology, const char *source, struct error *err)
{
	const struct preset *preset = preset_find(source);
	uint64_t values[PARAMETERS_MAX] = {0};

	if (!preset->build)
		return error_set(err, "preset %s: " ONE_SWITCH "; use star:hosts=N", preset->name);
	if (!parameters_parse(preset, source + strlen(preset->name), values, err) ||
	    !preset->build(topology, values, err))
		return error_wrap(err, "preset %s", preset->name);
	return true;
}
