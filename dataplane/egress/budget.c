#include "dataplane/egress/budget.h"

#define TREE_MARGIN_BUFFERS 1024

/* A queue may be as long as the budget that is still free, so this many reach their limit at once.
 */
#define QUEUES_AT_GIVEN_LIMIT 4

uint32_t budget_queue_buffers(const struct node_config *config, enum egress_class class)
{
	const struct class_settings *given = &config->settings.qos.classes[class];
	uint32_t bytes = given->buffer_bytes ? given->buffer_bytes : 2 * given->ecn_max_bytes;

	if (!bytes || !class_takes_buffer(class))
		return 0;
	return MIN(bytes / budget_cell_bytes(config->mtu) + 1, 2 * BDP_MAX_FRAMES);
}

uint64_t budget_shared_bytes(const struct node_config *config)
{
	return PFC_SHARED_BDPS * (uint64_t)(config->mtu + FRAME_OVERHEAD_BYTES) *
	       CLAMP(config->path_buffers, BDP_USUAL_FRAMES, BDP_MAX_FRAMES);
}

static void set_nic(const struct node_config *config, uint32_t ports[CLASS_COUNT],
		    uint32_t uplinks[CLASS_COUNT])
{
	uint32_t path = config->path_buffers, links = MAX(config->link_count, 1);
	uint32_t transit = config->has_transit ? 512 + path : 0;

	/* A host that stops reading for a moment has a window on its way to it. */
	ports[CLASS_FEEDBACK] = 64;
	ports[CLASS_REDUCE] = 128 + path;
	ports[CLASS_DEFAULT] = 128 + path;
	ports[CLASS_PRIORITY] = 256;
	ports[CLASS_TRIMMABLE] = 256 + path;
	ports[CLASS_TRIMMED] = 1024;
	/* Every link can reach its backpressure threshold (queue.h), and a burst still fits. */
	uplinks[CLASS_FEEDBACK] = 32 + 64 * links + transit / 2;
	uplinks[CLASS_REDUCE] = 32 + 224 * links + transit;
	uplinks[CLASS_DEFAULT] = 224 + 96 * links;
	uplinks[CLASS_PRIORITY] = 32 + 160 * links + transit / 2;
	uplinks[CLASS_TRIMMABLE] = transit;
	uplinks[CLASS_TRIMMED] = 4 * transit;
	uplinks[CLASS_TRANSIT] = transit;
}

static void set_switch(const struct node_config *config, uint32_t ports[CLASS_COUNT])
{
	uint32_t path = config->path_buffers, links = config->link_count;

	ports[CLASS_FEEDBACK] = 2048 + path;
	/* A result on its way to a child is two small buffers, and each lane may have one. */
	ports[CLASS_REDUCE] = 2 * config->tree_buffers + 2 * TREE_MARGIN_BUFFERS;
	ports[CLASS_DEFAULT] = 1536 + 32 * links + path;
	ports[CLASS_PRIORITY] = 1024 + 32 * links + path / 4;
	ports[CLASS_TRIMMABLE] = 1024 + 64 * links + 2 * path;
	/* In an incast, every sender's first window reaches one port as trimmed headers. */
	ports[CLASS_TRIMMED] = 8192 + 512 * links + path;
}

/* A traffic class that is in use has what the default class has, and what PFC may put in it. */
static void add_qos(const struct node_config *config, uint32_t limits[CLASS_COUNT],
		    bool is_for_uplinks)
{
	bool forwards = !is_for_uplinks || config->has_transit;

	for (unsigned class = CLASS_TC0; class < CLASS_PAUSE; class ++)
		if (qos_class_is_used(&config->settings.qos, class))
			limits[class] = limits[CLASS_DEFAULT] + limits[CLASS_TRANSIT] +
					forwards * config->lossless_buffers[class - CLASS_TC0];
	for (unsigned class = 0; forwards && class < CLASS_PAUSE; class ++)
		if (limits[class])
			limits[class] +=
				(QUEUES_AT_GIVEN_LIMIT + 1) * budget_queue_buffers(config, class);
	if (config->settings.qos
		    .pfc_dscp) /* each port has one frame queued, and one at its device */
		limits[CLASS_PAUSE] = 2 * (config->is_nic ? config->link_count : NODE_PORTS_MAX);
}

void budgets_set(const struct node_config *config, struct budget ports[CLASS_COUNT],
		 struct budget uplinks[CLASS_COUNT])
{
	uint32_t for_ports[CLASS_COUNT] = {0}, for_uplinks[CLASS_COUNT] = {0};

	if (config->is_nic) {
		set_nic(config, for_ports, for_uplinks);
		add_qos(config, for_uplinks, true);
	} else {
		set_switch(config, for_ports);
	}
	add_qos(config, for_ports, false);
	for (unsigned class = 0; class < CLASS_COUNT; class ++) {
		ports[class].limit = MAX(for_ports[class], ports[class].used);
		uplinks[class].limit = MAX(for_uplinks[class], uplinks[class].used);
	}
}

uint32_t budget_for_resequencing(const struct node_config *config)
{
	bool paths_meet = config->link_count > config->is_nic;

	return paths_meet ? 1024 + 2 * config->path_buffers : 0;
}

void budgets_count_queues(const struct node_config *config, uint64_t *frames, uint64_t *small)
{
	struct budget ports[CLASS_COUNT] = {0}, uplinks[CLASS_COUNT] = {0};

	budgets_set(config, ports, uplinks);
	for (unsigned class = 0; class < CLASS_COUNT; class ++) {
		uint32_t limit = ports[class].limit + uplinks[class].limit;
		bool is_own = !config->is_nic && (class == CLASS_FEEDBACK || class == CLASS_REDUCE);

		/*
		 * Clones, a switch's own headers and a link's duplicates of short frames are small.
		 */
		*small += is_own && class == CLASS_REDUCE ? 0 : limit;
		*frames += is_own || class == CLASS_TRIMMED || class == CLASS_PAUSE ? 0 : limit;
	}
	*frames += budget_for_resequencing(config);
}

void budgets_count_trees(const struct node_config *config, bool has_other_switches,
			 uint64_t *frames, uint64_t *small)
{
	uint32_t ports[CLASS_COUNT] = {0};

	/* Only trees fill this class, so it does not grow with the number of shards. */
	set_switch(config, ports);
	*small += ports[CLASS_REDUCE];
	/*
	 * A switch's own frames share their payloads with a tree, here or on another switch. The
	 * margin is for long control messages, and for payloads that are still queued when their
	 * tree goes.
	 */
	*frames += config->tree_buffers + TREE_MARGIN_BUFFERS;
	if (has_other_switches) {
		*frames += TREE_MARGIN_BUFFERS + config->path_buffers;
		*small +=
			2 * (uint64_t)config
				    ->tree_buffers; /* chunks from switches are held as they come */
	}
}
