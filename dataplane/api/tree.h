/* One switch's part of a tree: the body of a PREPARE, and what the switch reports of it. */
#pragma once

#include "dataplane/api/message.h"
#include "reduce/engine/engine.h"

struct tree_parent {
	uint16_t node;
	uint32_t ip;
};

struct tree_engine {
	struct engine_config config;
	struct tree_parent parents[WIRE_STRIPES_MAX]; /* by the stripe that each goes by */
	uint32_t first_child; /* of the attachments, in the order of folding */
};

/*
 * One flat block. The engines are followed by their children's attachments, and those by the shape.
 */
struct tree_layout {
	struct engine_tree tree;
	uint32_t buffers;
	uint32_t engine_count, child_count;
	struct tree_engine engines[];
};

static inline struct attachment *tree_layout_children(const struct tree_layout *layout)
{
	return (struct attachment *)(layout->engines + layout->engine_count);
}

static inline struct vertex *tree_layout_shape(const struct tree_layout *layout)
{
	return (struct vertex *)(tree_layout_children(layout) + layout->child_count);
}

/* Only the counts are read, so it also sizes a layout that is still to be made. */
static inline size_t tree_layout_bytes(const struct tree_layout *layout)
{
	return sizeof(*layout) + layout->engine_count * sizeof(struct tree_engine) +
	       layout->child_count * sizeof(struct attachment) +
	       layout->tree.vertex_count * sizeof(struct vertex);
}

/* The buffers that an engine is promised: in each lane, a chunk per child and the stored result. */
static inline uint32_t tree_buffer_count(uint32_t lanes, uint32_t children)
{
	return lanes * (children + 1);
}

struct engine_status {
	struct engine_stats stats;
	struct engine_stall stall;
};
