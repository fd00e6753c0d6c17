#include "control/topology/load.h"

#include <stdlib.h>

#include "control/topology/options.h"
#include "control/topology/preset.h"
#include "control/topology/yaml/file.h"
#include "reduce/wire/endpoint.h"

struct topology_source {
	const char *name;
	struct input_file input; /* a preset has no bytes */
};

struct topology_source *topology_source_read(const char *name, struct error *err)
{
	struct topology_source *source = calloc(1, sizeof(*source));

	if (!source) {
		error_format(err, "topology: %m");
		return NULL;
	}
	source->name = strcmp(name, "-") == 0 ? "standard input" : name;
	if (preset_matches(name) ||
	    input_read(name, "a YAML file, or a preset such as star:hosts=8", &source->input, err))
		return source;
	error_prepend(err, "%s", text_quote_path(source->name).text);
	free(source);
	return NULL;
}

struct topology_source *topology_source_from_text(const char *name, const char *yaml,
						  struct error *err)
{
	struct topology_source *source = calloc(1, sizeof(*source));

	if (source && (source->input.bytes = (unsigned char *)strdup(yaml))) {
		source->name = name;
		source->input.length = strlen(yaml);
		if (name[0] == '/')
			text_format(source->input.directory, sizeof(source->input.directory),
				    "%.*s", (int)MAX(strrchr(name, '/') - name, 1), name);
		return source;
	}
	error_format(err, "topology: %m");
	free(source);
	return NULL;
}

void topology_source_free(struct topology_source *source)
{
	if (source)
		free(source->input.bytes);
	free(source);
}

static bool set_default_tree_buffers(struct topology *topology, struct error *err)
{
	uint32_t buffers[TOPOLOGY_SWITCHES_MAX];

	if (!topology_default_tree_buffers(topology, buffers))
		return error_set(err, "topology: %m");
	for (uint32_t i = 0; i < topology->switch_count; i++)
		if (topology->nodes[i].tree_buffers == TREE_BUFFERS_UNSET)
			topology->nodes[i].tree_buffers = buffers[i];
	return true;
}

static bool load(struct builder *builder, const struct topology_source *source,
		 const json_t *options, struct error *err)
{
	builder->topology->mtu = WIRE_MTU_DEFAULT;
	builder->topology->seed = 1;
	builder->subnet = TOPOLOGY_SUBNET_DEFAULT;
	builder->settings = settings_default();
	return (source->input.bytes ? file_read_topology(builder, source->name, &source->input, err)
				    : preset_build(builder, source->name, err)) &&
	       fabric_options_apply(builder->topology, options, err) &&
	       set_default_tree_buffers(builder->topology, err);
}

struct topology *topology_load_source(const struct topology_source *source, const json_t *options,
				      const struct link_params *link_defaults, struct error *err)
{
	struct topology *topology = calloc(1, sizeof(*topology));
	struct builder *builder = calloc(1, sizeof(*builder));
	bool loaded = (topology && builder) || error_set(err, "topology: %m");

	if (loaded) {
		builder->topology = topology;
		if (link_defaults)
			builder->link_defaults = *link_defaults;
		loaded = load(builder, source, options, err);
	}
	free(builder);
	if (loaded)
		return topology;
	topology_free(topology);
	return NULL;
}

struct topology *topology_load_with_defaults(const char *name, const json_t *options,
					     const struct link_params *link_defaults,
					     struct error *err)
{
	struct topology_source *source = topology_source_read(name, err);
	struct topology *topology =
		source ? topology_load_source(source, options, link_defaults, err) : NULL;

	topology_source_free(source);
	return topology;
}

struct topology *topology_load(const char *name, const json_t *options, struct error *err)
{
	return topology_load_with_defaults(name, options, NULL, err);
}
