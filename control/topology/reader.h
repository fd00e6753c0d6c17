/*
 * What the parts of the file reader share: file.c reads the top level and ports,
 * file_nodes.c switches and hosts, file_links.c links, file_groups.c multicast groups, and
 * file_daemons.c the split into daemons. For this folder only.
 */
#pragma once

#include "control/topology/build.h"
#include "control/topology/record.h"

struct reader {
	const struct document *document;
	const char *directory;
	struct builder *builder;
	struct topology *topology;
	struct error *err;
	struct record top, switch_defaults;
	uint32_t host_count;
	uint32_t counted;                            /* the nodes of one list so far */
	uint32_t given_subnet;                       /* the first address in the file */
	uint32_t port_node;                          /* the switch whose ports are being read */
	const yaml_node_t *items[BUILDER_NODES_MAX]; /* by node: where the file declares it */
};

extern const struct record_form switch_form;

#define fail_at(reader, node, ...) \
	document_fail((reader)->document, node, (reader)->err, __VA_ARGS__)
#define wrap_at(reader, node) document_wrap((reader)->document, node, (reader)->err)

static inline bool wrap_key(struct reader *r, const yaml_node_t *value, const char *key)
{
	error_prepend(r->err, "%s", key);
	return wrap_at(r, value);
}

/* Reads each item of `list`, which may be NULL, and hands it to `read`. */
bool each_record(struct reader *r, const yaml_node_t *list, const struct record_form *form,
		 bool (*read)(struct reader *, const yaml_node_t *, const struct record *));

bool read_nodes(struct reader *r);
bool read_links(struct reader *r);
bool read_groups(struct reader *r);

/* Before the switches. */
bool read_daemons(struct reader *r);
bool read_switch_daemon(struct reader *r, const yaml_node_t *item, const struct record *record,
			struct topology_node *node);
/* For the link that has just been added. */
bool read_link_devices(struct reader *r, const yaml_node_t *item, const struct record *record);
