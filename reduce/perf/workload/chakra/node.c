#include "reduce/perf/workload/chakra/node.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/rng.h"
#include "reduce/perf/options.h"
#include "reduce/perf/workload/chakra/chakra.pb-c.h"

/* Of the schema's NodeType. */
enum {
	TYPE_SEND = 5,
	TYPE_RECEIVE = 6,
	TYPE_COLLECTIVE = 7,
};

/* By the schema's CollectiveCommType. No pattern is a scatter. */
static const enum perf_pattern patterns[] = {
	PERF_ALLREDUCE, PERF_REDUCE,   PERF_ALLGATHER,      PERF_INCAST,         PERF_PATTERN_COUNT,
	PERF_BROADCAST, PERF_ALLTOALL, PERF_REDUCE_SCATTER, PERF_REDUCE_SCATTER, PERF_BARRIER,
};

/* As PyTorch's traces name them. The last that matches counts. */
static const char *const tensor_types[ELEMENT_TYPE_COUNT] = {
	[ELEMENT_F32] = "Tensor(float)",
	[ELEMENT_BF16] = "Tensor(c10::BFloat16)",
	[ELEMENT_E4M3] = "Tensor(c10::Float8_e4m3",
	[ELEMENT_E5M2] = "Tensor(c10::Float8_e5m2",
	[ELEMENT_F16] = "Tensor(c10::Half)",
	[ELEMENT_F64] = "Tensor(double)",
	[ELEMENT_I32] = "Tensor(int)",
	[ELEMENT_I64] = "Tensor(long",
	[ELEMENT_I8] = "Tensor(signed char)",
	[ELEMENT_U8] = "Tensor(unsigned char)",
	[ELEMENT_U32] = "Tensor(unsigned int)",
	[ELEMENT_U64] = "Tensor(long unsigned",
	[ELEMENT_I16] = "Tensor(short",
	[ELEMENT_U16] = "Tensor(short unsigned",
};

static const Chakra__Attribute *find_attribute(const Chakra__Node *message, const char *name)
{
	for (size_t i = 0; i < message->n_attributes; i++)
		if (strcmp(message->attributes[i]->name ?: "", name) == 0)
			return message->attributes[i];
	return NULL;
}

/* Writers differ in which kind of integer they use. The kinds that are not set are 0. */
static bool find_number(const Chakra__Node *message, const char *name, int64_t *number)
{
	const Chakra__Attribute *a = find_attribute(message, name);

	if (!a ||
	    !(a->has_as_int32 || a->has_as_int64 || a->has_as_uint32 || a->has_as_uint64 ||
	      a->has_as_sint32 || a->has_as_sint64 || a->has_as_fixed32 || a->has_as_fixed64 ||
	      a->has_as_sfixed32 || a->has_as_sfixed64 || a->has_as_bool))
		return false;
	*number = a->as_int64 | a->as_sint64 | a->as_sfixed64 |
		  (int64_t)(a->as_uint64 | a->as_fixed64) |
		  (a->as_int32 | a->as_sint32 | a->as_sfixed32) |
		  (int64_t)(a->as_uint32 | a->as_fixed32) | a->as_bool;
	return true;
}

static bool need_number(const Chakra__Node *message, const char *name, int64_t max, int64_t *number,
			struct error *err)
{
	if (!find_number(message, name, number))
		return error_set(err, "\"%s\" communicates, but has no attribute %s",
				 text_quote(message->name ?: "").text, name);
	return (*number >= 0 && *number <= max) ||
	       error_set(err, "%s is %" PRId64 ", and not from 0 to %" PRId64, name, *number, max);
}

static bool read_message(const Chakra__Node *message, struct trace_node *node, struct error *err)
{
	bool sends = message->type == TYPE_SEND;
	int64_t bytes, peer, tag = 0;

	if (!need_number(message, "comm_size", PERF_BYTES_MAX, &bytes, err) ||
	    !need_number(message, sends ? "comm_dst" : "comm_src", WIRE_RANKS_MAX - 1, &peer, err))
		return false;
	find_number(message, "comm_tag", &tag);
	node->kind = sends ? TRACE_SEND : TRACE_RECEIVE;
	node->input_bytes = bytes;
	node->peer = peer;
	node->tag = tag;
	return true;
}

static void read_group(const Chakra__Node *message, struct trace_node *node)
{
	const Chakra__Attribute *name = find_attribute(message, "pg_name");
	int64_t number;

	if (name && name->as_string) {
		node->group = name->as_string;
	} else if (find_number(message, "pg_name", &number)) {
		text_format(node->numbered_group, sizeof(node->numbered_group), "%" PRId64, number);
		node->group = node->numbered_group;
	}
}

static bool read_collective(const Chakra__Node *message, struct trace_node *node, struct error *err)
{
	const char *types = message->inputs ? message->inputs->types : NULL;
	int64_t which, bytes = 0, root;

	if (!need_number(message, "comm_type", ARRAY_SIZE(patterns) - 1, &which, err))
		return false;
	node->kind = TRACE_COLLECTIVE;
	node->pattern = patterns[which];
	if (node->pattern == PERF_PATTERN_COUNT)
		return error_set(err, "SCATTER is not supported; write it as sends and receives");
	if (node->pattern != PERF_BARRIER &&
	    !need_number(message, "comm_size", PERF_BYTES_MAX / WIRE_RANKS_MAX, &bytes, err))
		return false;
	node->input_bytes = bytes;
	if (pattern_of(node->pattern)->rooted &&
	    find_number(message, node->pattern == PERF_BROADCAST ? "comm_src" : "comm_dst", &root))
		node->peer = CLAMP(root, 0, WIRE_RANKS_MAX);
	for (enum element_type type = 0; types && type < ELEMENT_TYPE_COUNT; type++)
		if (strstr(types, tensor_types[type]))
			node->type = type;
	read_group(message, node);
	return true;
}

bool trace_node_read(const struct Chakra__Node *message, enum element_type type,
		     struct trace_node *node, struct error *err)
{
	int64_t on_cpu = 0, stream, operations = 0;

	*node = (struct trace_node){.id = message->id,
				    .name = message->name ?: "",
				    .type = type,
				    .peer = WORKLOAD_NONE,
				    .group = ""};
	find_number(message, "is_cpu_op", &on_cpu);
	if (find_number(message, "stream", &stream) || find_number(message, "tid", &stream))
		node->stream = hash_add(on_cpu, stream) | 1;
	/* Some converters give the type of a collective to the CPU's call that only launches it. */
	if (!on_cpu || find_attribute(message, "comm_size") ||
	    find_attribute(message, "comm_type")) {
		if (message->type == TYPE_SEND || message->type == TYPE_RECEIVE)
			return read_message(message, node, err);
		if (message->type == TYPE_COLLECTIVE)
			return read_collective(message, node, err);
	}
	if (message->duration_us > WORKLOAD_TIME_MAX_NS / NS_PER_US)
		return error_set(err, "its duration of %" PRIu64 " us is over a day",
				 message->duration_us);
	node->duration_ns = message->duration_us * NS_PER_US;
	node->is_untimed =
		!node->duration_ns && find_number(message, "num_ops", &operations) && operations;
	return true;
}
