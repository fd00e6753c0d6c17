#include "reduce/perf/workload/chakra/chakra.h"

#include <inttypes.h>
#include <stdlib.h>

#include "reduce/perf/workload/chakra/folder.h"
#include "reduce/perf/workload/chakra/groups.h"
#include "reduce/perf/workload/chakra/order.h"

/* The ranks' n-th nodes of one name and kind are one step. Both texts have one address each. */
struct label_key {
	const char *name, *kind;
};

struct converter {
	struct workload_builder *builder;
	enum element_op op;
	struct process_groups groups;
	json_t *labels; /* by label_key */
	/* Of the present rank. */
	uint32_t rank;
	json_t *last_steps;   /* by label */
	json_t *last_actions; /* by stream */
};

/* JSON objects serve as hash tables from any bytes to a number. */
static uint32_t look_up(const json_t *table, const void *key, size_t key_bytes)
{
	const json_t *value = json_object_getn(table, key, key_bytes);

	return value ? json_integer_value(value) : WORKLOAD_NONE;
}

static bool store(const struct converter *c, json_t *table, const void *key, size_t key_bytes,
		  uint32_t value)
{
	return value != WORKLOAD_NONE &&
	       (json_object_setn_new_nocheck(table, key, key_bytes, json_integer(value)) == 0 ||
		error_set(c->builder->err, "no memory for the workload"));
}

static const char *kind_name(const struct trace_node *node)
{
	static const char *const names[] = {
		[TRACE_COMPUTE] = "compute", [TRACE_SEND] = "send", [TRACE_RECEIVE] = "recv"};

	return node->kind == TRACE_COLLECTIVE ? pattern_of(node->pattern)->name : names[node->kind];
}

static bool find_step(const struct converter *c, const struct trace_node *node, uint64_t bytes,
		      uint32_t *step)
{
	const struct workload *workload = c->builder->workload;
	const struct label_key key = {node->name, kind_name(node)};
	uint32_t label = look_up(c->labels, &key, sizeof(key));

	if (label == WORKLOAD_NONE &&
	    !store(c, c->labels, &key, sizeof(key),
		   label = build_label(c->builder, *key.name ? key.name : key.kind, key.kind)))
		return false;
	*step = look_up(c->last_steps, &label, sizeof(label));
	*step = *step == WORKLOAD_NONE ? workload->labels[label].first_step
				       : workload->steps[*step].next;
	if (*step == WORKLOAD_NONE)
		*step = build_step(c->builder, label, bytes);
	return store(c, c->last_steps, &label, sizeof(label), *step);
}

static bool request_message(const struct converter *c, const struct trace_node *node,
			    struct call_request *request)
{
	const struct workload *workload = c->builder->workload;
	bool sends = node->kind == TRACE_SEND;
	const uint16_t pair[] = {[MESSAGE_SENDER] = sends ? c->rank : node->peer,
				 [MESSAGE_RECEIVER] = sends ? node->peer : c->rank};

	if (node->peer >= workload->ranks)
		return error_set(c->builder->err, "it %s rank %u, whose trace %s is missing",
				 sends ? "sends to" : "receives from", node->peer,
				 folder_trace_name(workload, node->peer).text);
	if (node->peer == c->rank)
		return error_set(c->builder->err, "rank %u cannot %s itself", c->rank,
				 sends ? "send to" : "receive from");
	*request = (struct call_request){message_shape(node->input_bytes), node->tag,
					 build_group(c->builder, NULL, pair, ARRAY_SIZE(pair)),
					 .position = sends ? MESSAGE_SENDER : MESSAGE_RECEIVER};
	return request->group != WORKLOAD_NONE;
}

static bool request_collective(struct converter *c, const struct trace_node *node,
			       struct call_request *request)
{
	struct call_shape *shape = &request->shape;

	if (!process_groups_find(&c->groups, c->rank, node->group, request))
		return false;

	const struct workload_group *group = &c->builder->workload->groups[request->group];

	*shape = (struct call_shape){
		.pattern = node->pattern,
		.type = node->type,
		.op = pattern_of(node->pattern)->reduces ? c->op : ELEMENT_SUM,
		.bytes = node->input_bytes * (node->pattern == PERF_ALLGATHER ? group->size : 1),
	};
	if (!element_op_check(shape->type, shape->op, c->builder->err))
		return false;
	while (node->peer != WORKLOAD_NONE && group->ranks[shape->root] != node->peer)
		if (++shape->root == group->size)
			return error_set(c->builder->err, "its root, rank %u, is not in its group",
					 node->peer);
	return true;
}

/* Sends and receives that were issued as a batch run together, whatever their stream. */
static bool follow_stream(const struct converter *c, const struct trace_node *node)
{
	uint32_t action = c->builder->workload->action_count - 1, last;

	if (!node->stream || node->kind == TRACE_SEND || node->kind == TRACE_RECEIVE)
		return true;
	last = look_up(c->last_actions, &node->stream, sizeof(node->stream));
	return (last == WORKLOAD_NONE || build_dependency(c->builder, last, action)) &&
	       store(c, c->last_actions, &node->stream, sizeof(node->stream), action);
}

static bool add_node(struct converter *c, const struct trace_node *node)
{
	struct workload_action action = {
		.rank = c->rank, .duration_ns = node->duration_ns, .place = node->id};
	struct call_request request = {0};

	if (node->kind != TRACE_COMPUTE &&
	    !(node->kind == TRACE_COLLECTIVE ? request_collective(c, node, &request)
					     : request_message(c, node, &request)))
		return false;
	c->builder->workload->untimed_nodes += node->is_untimed;
	return find_step(c, node, request.shape.bytes, &action.step) &&
	       build_action(c->builder, action, node->kind == TRACE_COMPUTE ? NULL : &request) &&
	       follow_stream(c, node);
}

static bool add_trace(struct converter *c, struct trace *trace)
{
	uint32_t first = c->builder->workload->action_count;

	json_object_clear(c->last_steps);
	json_object_clear(c->last_actions);
	if (!trace_order(trace, c->builder->err))
		return false;
	for (uint32_t i = 0; i < trace->node_count; i++)
		if (!add_node(c, &trace->nodes[i]))
			return error_wrap(c->builder->err, "node %" PRIu64, trace->nodes[i].id);
	for (uint32_t i = 0; i < trace->dependency_count; i++)
		if (!build_dependency(c->builder, first + trace->dependencies[i].id,
				      first + trace->dependencies[i].waiter))
			return false;
	return true;
}

static bool convert(struct workload_builder *builder, struct trace *traces, enum element_op op)
{
	const struct workload *workload = builder->workload;
	struct converter c = {builder, op, .labels = json_object(), .last_steps = json_object(),
			      .last_actions = json_object()};
	bool done = process_groups_init(&c.groups, builder, traces) && build_job(builder, "job1");

	for (; done && c.rank < workload->ranks; c.rank++) {
		done = add_trace(&c, &traces[c.rank]) ||
		       error_wrap(builder->err, "%s",
				  text_quote_path(workload->traces[c.rank]).text);
		trace_free(&traces[c.rank]);
	}
	process_groups_free(&c.groups);
	json_decref(c.labels);
	json_decref(c.last_steps);
	json_decref(c.last_actions);
	return done;
}

bool chakra_read(struct workload_builder *builder, const struct call_shape *defaults,
		 uint32_t ranks)
{
	struct workload *workload = builder->workload;

	if (!folder_find_traces(workload, builder->err))
		return false;
	if (workload->ranks > ranks)
		return error_set(
			builder->err,
			"%s: the traces are of %u ranks, but the run has %u; use more hosts",
			text_quote_path(workload->path).text, workload->ranks, ranks);

	struct trace *traces = calloc(workload->ranks, sizeof(*traces));
	struct trace_set set = {json_object(), .type = defaults->type};
	bool done = traces || error_set(builder->err, "no memory for the workload");

	for (uint32_t rank = 0; done && rank < workload->ranks; rank++)
		done = trace_read(&traces[rank], workload->traces[rank], &set, builder->err);
	done = done && convert(builder, traces, defaults->op);
	for (uint32_t rank = 0; traces && rank < workload->ranks; rank++)
		trace_free(&traces[rank]);
	free(traces);
	json_decref(set.texts);
	return done;
}
