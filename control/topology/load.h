/*
 * Loads a topology from a preset or a YAML file, and applies the fabric options. The caller frees
 * it with topology_free. Any thread.
 */
#pragma once

#include "control/topology/topology.h"

/*
 * `name` is a preset ("star:hosts=8"), a file's path, or "-" for standard input. `options` is NULL
 * or an object of fabric options as typed, such as {"rate": "1G"}, which override it.
 */
struct topology *topology_load(const char *name, const json_t *options, struct error *err);
/* Links start from `link_defaults`, where topology_load's are unlimited and have no delay. */
struct topology *topology_load_with_defaults(const char *name, const json_t *options,
					     const struct link_params *link_defaults,
					     struct error *err);

/* For those who load one source several times: a pipe can be read only once. */
struct topology_source;

/* The name is borrowed. */
struct topology_source *topology_source_read(const char *name, struct error *err);
/* If the name is an absolute path, relative paths in the text start at its folder. */
struct topology_source *topology_source_from_text(const char *name, const char *yaml,
						  struct error *err);
void topology_source_free(struct topology_source *source);
/* As topology_load_with_defaults or, if `link_defaults` is NULL, topology_load. */
struct topology *topology_load_source(const struct topology_source *source, const json_t *options,
				      const struct link_params *link_defaults, struct error *err);
