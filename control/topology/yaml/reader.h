/* The state of reading one topology file, which the readers of its sections share. */
#pragma once

#include "base/yaml/record.h"
#include "control/topology/build.h"

struct file_reader {
	const struct document *document;
	const char *directory;
	struct builder *builder;
	struct topology *topology;
	struct error *err;
	struct record top, switch_defaults;
	uint32_t host_count;
	uint32_t counted;                            /* the nodes of one list so far */
	uint32_t given_subnet;                       /* the first address in the file */
	const yaml_node_t *items[BUILDER_NODES_MAX]; /* by node: where the file declares it */
};

#define fail_at(reader, node, ...) \
	document_fail((reader)->document, node, (reader)->err, __VA_ARGS__)
#define wrap_at(reader, node) document_wrap((reader)->document, node, (reader)->err)

static inline bool wrap_key(struct file_reader *r, const yaml_node_t *value, const char *key)
{
	error_prepend(r->err, "%s", key);
	return wrap_at(r, value);
}

/* Reads each item of `list`, which may be NULL, and hands it to `read`. */
bool file_each_record(struct file_reader *r, const yaml_node_t *list,
		      const struct record_schema *schema,
		      bool (*read)(struct file_reader *, const yaml_node_t *,
				   const struct record *));

/*
 * Gives the record's texts and lists of texts as fields. Close them whatever this returns. Closing
 * returns `succeeded`, and without that adds the line of the key at fault, or else of `item`.
 */
bool file_open_fields(struct file_reader *r, const struct record *record, struct fields *fields);
bool file_close_fields(struct file_reader *r, const yaml_node_t *item, const struct record *record,
		       struct fields *fields, bool succeeded);
