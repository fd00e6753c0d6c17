#include "dataplane/trees/trees.h"

#include "dataplane/local.h"
#include "reduce/engine/engine.h"

struct tree {
	LIST_ENTRY(tree) chain;
	struct heap_node timer;
	struct node *node;
	struct engine *engine;
	uint64_t epoch;
	uint32_t buffers;
	bool committed;
	uint64_t mismatch_told_ns;
	uint16_t child_count;
	struct attachment children[];
};

static void *allocate_result(void *context, size_t bytes, void **data)
{
	const struct tree *tree = context;
	struct rte_mbuf *packet = rte_pktmbuf_alloc(tree->node->pools.frames);

	if (packet)
		*data = rte_pktmbuf_append(packet, bytes);
	return packet;
}

static void release_packet(void *context UNUSED, void *packet)
{
	rte_pktmbuf_free(packet);
}

static void send_to_child(void *context, const struct wire_message *message, void *packet)
{
	const struct tree *tree = context;
	uint8_t bytes[WIRE_CONTROL_MAX];

	local_send(tree->node, &tree->children[message->child], bytes, wire_encode(bytes, message),
		   packet, tree->node->trees.now_ns);
}

struct tree *tree_create(const struct order *order)
{
	size_t children_bytes = order->body_bytes;
	struct tree *tree = calloc(1, sizeof(*tree) + children_bytes);
	const struct engine_io io = {allocate_result, release_packet, send_to_child, tree};
	const struct engine_config config = {
		.epoch = order->epoch,
		.children = children_bytes / sizeof(struct attachment),
		.mtu = order->tree.mtu,
		.ack_delay_ns = order->tree.ack_delay_ns,
		.positions = &order->tree.positions,
	};

	if (!tree || !(tree->engine = engine_create(&config, &io))) {
		free(tree);
		return NULL;
	}
	tree->epoch = order->epoch;
	tree->buffers = tree_buffer_count(order->tree.positions.lanes,
					  children_bytes / sizeof(struct attachment));
	tree->child_count = children_bytes / sizeof(struct attachment);
	memcpy(tree->children, order_body(order), children_bytes);
	return tree;
}

void tree_destroy(struct tree *tree)
{
	if (tree)
		engine_destroy(tree->engine);
	free(tree);
}

static struct tree *find(const struct node *node, uint64_t epoch)
{
	struct tree *tree;

	LIST_FOREACH(tree, &node->trees.buckets[epoch % TREE_BUCKETS], chain)
		if (tree->epoch == epoch)
			break;
	return tree;
}

bool trees_prepare(struct node *node, struct tree *tree, struct error *err)
{
	uint32_t spare = node->config.tree_buffers - node->status.tree_buffers_reserved;

	if (tree->buffers > spare)
		return error_set(err, "it has %u of the %u buffers needed", spare, tree->buffers);
	tree->node = node;
	LIST_INSERT_HEAD(&node->trees.buckets[tree->epoch % TREE_BUCKETS], tree, chain);
	node->status.tree_buffers_reserved += tree->buffers;
	node->status.trees++;
	return true;
}

bool trees_commit(struct node *node, uint64_t epoch, struct error *err)
{
	struct tree *tree = find(node, epoch);

	if (!tree)
		return error_set(err, "it has lost the tree that it prepared");
	tree->committed = true;
	return true;
}

static void add_totals(struct node_status *status, const struct tree *tree)
{
	const struct engine_stats *stats = engine_stats(tree->engine);

	status->chunks_reduced += stats->chunks_reduced;
	status->elements_saturated += stats->elements_saturated;
	status->results_resent += stats->results_resent;
	status->tree_buffers_held += stats->packets_held;
}

struct tree *trees_remove(struct node *node, uint64_t epoch)
{
	struct tree *tree = find(node, epoch);

	if (!tree)
		return NULL;
	LIST_REMOVE(tree, chain);
	heap_set(&node->trees.timers, &tree->timer, TIME_NEVER);
	engine_release(tree->engine);
	add_totals(&node->status, tree);
	node->status.tree_buffers_reserved -= tree->buffers;
	node->status.trees--;
	return tree;
}

void trees_free(struct node *node)
{
	for (unsigned i = 0; i < TREE_BUCKETS; i++) {
		struct tree *next;

		for (struct tree *tree = LIST_FIRST(&node->trees.buckets[i]); tree; tree = next) {
			next = LIST_NEXT(tree, chain);
			tree_destroy(trees_remove(node, tree->epoch));
		}
	}
}

static __rte_noinline void ask_to_rejoin(struct node *node, const struct attachment *member,
					 const struct wire_message *message, uint64_t now_ns)
{
	struct wire_message rejoin = {.type = WIRE_REJOIN, .epoch = message->epoch};
	uint8_t bytes[WIRE_CONTROL_MAX];

	local_send(node, member, bytes, wire_encode(bytes, &rejoin), NULL, now_ns);
}

/* The manager fails the job. The refused chunk is sent again, so a lost report is made again. */
static __rte_noinline void report_mismatch(struct tree *tree, const struct wire_message *up,
					   uint64_t now_ns)
{
	const struct node_config *config = &tree->node->config;
	uint16_t rival_child;
	const struct wire_chunk *rival = engine_rival(tree->engine, up->chunk.number, &rival_child);
	const struct report report = {
		.kind = REPORT_MISMATCH,
		.node = config->index,
		.epoch = tree->epoch,
		.mismatch.ranks = {rival_child, up->child},
		.mismatch.collectives = {rival->collective, up->chunk.collective},
		.mismatch.payload_bytes = {rival->payload_bytes, up->chunk.payload_bytes},
	};

	if (tree->mismatch_told_ns && now_ns < tree->mismatch_told_ns + NS_PER_MS)
		return;
	tree->mismatch_told_ns = now_ns;
	config->report(config->context, &report);
}

static bool is_child(const struct tree *tree, uint16_t child, const struct attachment *from)
{
	return child < tree->child_count && attachment_equal(&tree->children[child], from);
}

static void receive_up(struct tree *tree, struct port *port, struct rte_mbuf *frame,
		       const struct wire_message *up, bool congested, uint64_t now_ns)
{
	static const enum drop_reason reasons[] = {
		[ENGINE_DUPLICATE] = DROP_DUPLICATE_CHUNK, [ENGINE_STALE] = DROP_STALE_CHUNK,
		[ENGINE_EARLY] = DROP_EARLY_CHUNK,         [ENGINE_OVERSIZE] = DROP_MALFORMED,
		[ENGINE_MISMATCH] = DROP_MISMATCH,         [ENGINE_NO_BUFFER] = DROP_NO_BUFFER,
	};
	enum engine_verdict verdict = engine_up(tree->engine, up, frame, congested, now_ns);

	if (verdict == ENGINE_MISMATCH)
		report_mismatch(tree, up, now_ns);
	if (verdict != ENGINE_TAKEN)
		port_drop(port, frame, reasons[verdict]);
	heap_set(&tree->node->trees.timers, &tree->timer, engine_deadline(tree->engine));
}

void trees_receive(struct node *node, struct port *port, const struct attachment *from,
		   struct rte_mbuf *frame, const struct wire_message *message, bool congested,
		   uint64_t now_ns)
{
	struct tree *tree = find(node, message->epoch);

	node->trees.now_ns = now_ns;
	if (!tree || !tree->committed) {
		ask_to_rejoin(node, from, message, now_ns);
		port_drop(port, frame, DROP_UNKNOWN_EPOCH);
	} else if (!is_child(tree, message->child, from)) {
		port_drop(port, frame, DROP_NOT_MEMBER);
	} else if (message->type == WIRE_UP) {
		receive_up(tree, port, frame, message, congested, now_ns);
	} else {
		engine_poll(tree->engine, message);
		rte_pktmbuf_free(frame);
	}
}

void trees_expire(struct node *node, uint64_t now_ns)
{
	struct heap_node *timer;

	node->trees.now_ns = now_ns;
	while ((timer = heap_pop(&node->trees.timers, now_ns))) {
		struct tree *tree = CONTAINER_OF(timer, struct tree, timer);

		engine_expire(tree->engine, now_ns);
		heap_set(&node->trees.timers, timer, engine_deadline(tree->engine));
	}
}

bool trees_status(const struct node *node, uint64_t epoch, struct tree_status *status)
{
	const struct tree *tree = find(node, epoch);

	if (tree) {
		const struct engine_stats *stats = engine_stats(tree->engine);

		*status = (struct tree_status){stats->chunks_reduced, stats->elements_saturated,
					       stats->results_resent, stats->lanes_waiting};
	}
	return tree;
}

void trees_add_status(const struct node *node, struct node_status *status)
{
	const struct tree *tree;

	for (unsigned i = 0; i < TREE_BUCKETS; i++)
		LIST_FOREACH(tree, &node->trees.buckets[i], chain)
			add_totals(status, tree);
}
