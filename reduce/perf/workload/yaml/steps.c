#include "reduce/perf/workload/yaml/steps.h"

#include "base/units.h"
#include "reduce/perf/options.h"
#include "reduce/perf/workload/array.h"
#include "reduce/perf/workload/yaml/parts.h"

static const struct record_schema step_schema = {
	.what = "a step",
	.example = "{allreduce: 4M}",
	.keys = {"steps",     "ranks",     "after",     "to",          "from",      "compute",
		 "send",      "recv",      "allreduce", "reduce",      "broadcast", "reducescatter",
		 "allgather", "alltoall",  "barrier",   "permutation", "incast",    "dispatch",
		 "combine",   "name",      "group",     "repeat",      "async",     "tag",
		 "root",      SETTING_KEYS},
	.kinds = {VALUE_LIST, VALUE_ANY, VALUE_ANY, VALUE_ANY, VALUE_ANY},
};

/* What a step does: one of these, or else a pattern. */
enum {
	KIND_BLOCK = PERF_COLLECTIVE_COUNT,
	KIND_COMPUTE,
	KIND_SEND,
	KIND_RECEIVE,
	KIND_COUNT,
};

struct step_reader {
	struct workload_reader *r;
	const struct job_groups *groups;
	struct item_list *list;
	uint32_t step_count;
};

static const char *kind_name(unsigned kind)
{
	static const char *const names[KIND_COUNT] = {[KIND_BLOCK] = "steps",
						      [KIND_COMPUTE] = "compute",
						      [KIND_SEND] = "send",
						      [KIND_RECEIVE] = "recv"};

	return kind < PERF_COLLECTIVE_COUNT ? pattern_of(kind)->name : names[kind];
}

static bool find_kind(const struct workload_reader *r, const yaml_node_t *node,
		      const struct record *record, unsigned *found)
{
	*found = KIND_COUNT;
	for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
		if (!record_get(record, kind_name(kind)))
			continue;
		if (*found != KIND_COUNT)
			return fail_at(r, node, "this step has both %s and %s; make it two steps",
				       kind_name(*found), kind_name(kind));
		*found = kind;
	}
	return *found != KIND_COUNT || fail_at(r, node,
					       "this step does nothing; give it compute, send, "
					       "recv, steps or a pattern, as "
					       "in {allreduce: 4M}");
}

static bool check_keys(const struct workload_reader *r, const struct record *record, unsigned kind)
{
	bool has_both_ends = kind == KIND_SEND && record_get(record, "from");
	bool is_message = kind == KIND_SEND || kind == KIND_RECEIVE;
	const struct {
		const char *key;
		bool is_used;
	} keys[] = {
		{"name", kind != KIND_BLOCK},
		{"after", kind != KIND_BLOCK},
		{"async", kind != KIND_BLOCK},
		{"to", kind == KIND_SEND},
		{"from", is_message},
		{"tag", is_message && !has_both_ends},
		{"root", kind < PERF_COLLECTIVE_COUNT && pattern_of(kind)->rooted},
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!keys[i].is_used && record_get(record, keys[i].key))
			return fail_at(
				r, record_get(record, keys[i].key), "%s has no use beside %s%s; %s",
				keys[i].key, kind_name(kind), has_both_ends ? " with from" : "",
				kind == KIND_BLOCK ? "give it to a step within" : "remove it");
	return true;
}

static bool read_scope(const struct step_reader *s, const struct record *record,
		       struct scope *scope, struct item *item)
{
	const yaml_node_t *group = record_get(record, "group");

	if (!workload_read_settings(s->r, record, &scope->shape) ||
	    !workload_read_count(s->r, record, "repeat", 1, WORKLOAD_ACTIONS_MAX, &item->repeat) ||
	    (group && !(scope->family = job_groups_find(s->r, s->groups, group))) ||
	    !parts_narrow(s->r, record_get(record, "ranks"), "ranks", scope))
		return false;
	scope->repeat *= item->repeat;
	if (scope->repeat > WORKLOAD_ACTIONS_MAX)
		return fail_at(s->r, item->node, "this is repeated over %u times; repeat less",
			       WORKLOAD_ACTIONS_MAX);
	return memchr(scope->active, true, s->r->size) ||
	       fail_at(s->r, item->node,
		       "none of its ranks is among those of the steps around it; check ranks and "
		       "group");
}

/* An alias brings the same step again, under the same label. */
static bool read_name(struct step_reader *s, const struct record *record, unsigned kind,
		      struct item *item)
{
	const yaml_node_t *given = record_get(record, "name");
	const json_t *known = given ? json_object_get(s->list->names, scalar_text(given)) : NULL;
	const struct item *first = known ? &s->list->items[json_integer_value(known)] : NULL;
	char numbered[NAME_SIZE];

	text_format(numbered, sizeof(numbered), "%s-%u", kind_name(kind), ++s->step_count);
	if (first && first->node != item->node)
		return fail_at(
			s->r, given, "the step at line %zu has the name \"%s\" too; rename one",
			first->node->start_mark.line + 1, text_quote(scalar_text(given)).text);
	item->label =
		first ? first->label
		      : build_label(s->r->builder, scalar_text(given) ?: numbered, kind_name(kind));
	return item->label != WORKLOAD_NONE &&
	       (!given || first ||
		json_object_set_new_nocheck(s->list->names, scalar_text(given),
					    json_integer(item - s->list->items)) == 0 ||
		error_set(s->r->err, "no memory for the workload"));
}

/* The value of the key that says what the step does. */
static bool parse_amount(const char *text, unsigned kind, struct item *item, struct error *err)
{
	uint64_t *bytes = &item->request.shape.bytes;
	bool is_wanted;

	if (kind == KIND_COMPUTE)
		return units_parse_duration_between(text, 0, WORKLOAD_TIME_MAX_NS,
						    &item->duration_ns, err);
	if (kind == PERF_BARRIER)
		return (units_parse_bool(text, &is_wanted, err) && is_wanted) ||
		       error_set(err, "it has no size; write barrier: true");
	return perf_parse_bytes(text, bytes, err);
}

static struct call_shape shape_of(unsigned kind, const struct call_shape *settings)
{
	if (kind >= PERF_COLLECTIVE_COUNT)
		return message_shape(0);
	return (struct call_shape){
		.pattern = kind,
		.type = settings->type,
		.op = pattern_of(kind)->reduces ? settings->op : ELEMENT_SUM,
		.moe = pattern_of(kind)->routes_tokens ? settings->moe : (struct moe){0},
	};
}

static int by_rank(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return a->rank - b->rank ?: (a->group > b->group) - (a->group < b->group);
}

static bool read_parts(struct workload_reader *r, const struct record *record, unsigned kind,
		       struct scope *scope, struct item *item)
{
	if (kind == KIND_COMPUTE)
		return parts_of_compute(r, scope, item);
	if (kind < PERF_COLLECTIVE_COUNT)
		return parts_of_collective(r, scope, record, item);
	return parts_of_messages(r, scope, record, item);
}

static bool read_step(struct step_reader *s, const struct record *record, unsigned kind,
		      struct scope *scope, struct item *item)
{
	const yaml_node_t *amount = record_get(record, kind_name(kind));
	const yaml_node_t *async = record_get(record, "async");
	struct workload_reader *r = s->r;

	item->after = record_get(record, "after");
	item->request.shape = shape_of(kind, &scope->shape);
	if (!parse_amount(scalar_text(amount), kind, item, r->err))
		return wrap_key(r, amount, kind_name(kind));
	if (async && !units_parse_bool(scalar_text(async), &item->is_async, r->err))
		return wrap_key(r, async, "async");
	if (!moe_check(&item->request.shape.moe, r->err) ||
	    !element_op_check(item->request.shape.type, item->request.shape.op, r->err))
		return wrap_at(r, item->node);
	if (!read_name(s, record, kind, item) || !read_parts(r, record, kind, scope, item))
		return false;
	if (item->part_count)
		qsort(item->parts, item->part_count, sizeof(*item->parts), by_rank);
	else /* writing out its repeats takes time too */
		r->action_count += scope->repeat;
	return r->action_count <= WORKLOAD_ACTIONS_MAX ||
	       fail_at(r, item->node, "by here there are more than %u steps; repeat less",
		       WORKLOAD_ACTIONS_MAX);
}

static bool read_list(struct step_reader *s, const yaml_node_t *steps, const struct scope *around);

static bool read_item(struct step_reader *s, const yaml_node_t *node, struct scope scope)
{
	struct item_list *list = s->list;
	uint32_t number = list->count;
	struct record record;
	unsigned kind;

	if (!record_read(s->r->document, node, &step_schema, &record, s->r->err) ||
	    !find_kind(s->r, node, &record, &kind) || !check_keys(s->r, &record, kind) ||
	    !ARRAY_APPEND(list->items, list->count, s->r->err,
			  (struct item){.node = node, .repeat = 1, .label = WORKLOAD_NONE}) ||
	    !read_scope(s, &record, &scope, &list->items[number]) ||
	    !(kind == KIND_BLOCK ? read_list(s, record_get(&record, "steps"), &scope)
				 : read_step(s, &record, kind, &scope, &list->items[number])))
		return false;
	list->items[number].end = list->count;
	return true;
}

static bool read_list(struct step_reader *s, const yaml_node_t *steps, const struct scope *around)
{
	if (!list_length(steps))
		return fail_at(s->r, steps,
			       "there are no steps; list some, as in steps: [{allreduce: 4M}]");
	for (size_t i = 0; i < list_length(steps); i++)
		if (!read_item(s, list_item(s->r->document, steps, i), *around))
			return false;
	return true;
}

bool steps_read(struct workload_reader *r, const yaml_node_t *steps,
		const struct job_groups *groups, const struct call_shape *settings,
		struct item_list *list)
{
	struct scope scope = {*settings, groups->families, .repeat = 1};

	memset(scope.active, true, r->size);
	list->names = json_object();
	return read_list(&(struct step_reader){r, groups, list, 0}, steps, &scope);
}

void steps_free(struct item_list *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		free(list->items[i].parts);
	free(list->items);
	json_decref(list->names);
}
