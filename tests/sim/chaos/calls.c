/* The calls that a seed picks, their buffers, and the check of every byte when one returns. */
#include <inttypes.h>
#include <math.h>

#include "reduce/numeric/convert.h"
#include "reduce/wire/collective.h"
#include "tests/sim/chaos/chaos.h"

/* Most floats are of sizes at which every order of adding gives other bits. A few are any code. */
static void pick_element(struct rng *rng, enum element_type type, uint8_t *element)
{
	uint64_t bits = rng_next(rng);

	if (element_is_integer(type) || bits % 32 == 0) {
		bits = rng_next(rng);
		memcpy(element, &bits, element_size(type));
	} else {
		element_from_double(type, element,
				    ldexp((double)(int64_t)bits, (int)(bits >> 5 & 15) - 69), true);
	}
}

static uint64_t pick_count(struct rng *rng, const struct script *script, const struct job *job)
{
	uint64_t chunk = wire_chunk_bytes(job->run->topology->mtu) / element_size(script->type);
	uint64_t lanes = job->config.lanes ? job->config.lanes : 8;
	/* Beyond 128 chunks, headers without data wait for each other. */
	uint64_t chunks = rng_chance(rng, 0.03) ? 150 : 3 * lanes;
	bool is_shared = wire_kind_has_parts(script->kind) || script->kind == WIRE_ALLTOALL;

	if (is_shared)
		chunks = howmany(chunks, job->config.size);
	switch (script->kind == WIRE_BARRIER ? 0 : rng_below(rng, 10)) {
	case 0:
		return 0;
	case 1:
		return between(rng, 1, 11);
	case 2:
	case 3:
		return chunk * between(rng, 1, chunks) / PICK(rng, 1, 2, 4) + rng_below(rng, 3) - 1;
	default:
		return between(rng, chunk * chunks / 4, chunk * chunks);
	}
}

void script_pick(struct script *script, struct job *job)
{
	struct rng *rng = &job->run->rng;
	bool has_all = run_has_all_reductions(job->run);

	script->kind = rng_chance(rng, 0.2) ? WIRE_ALLREDUCE : rng_below(rng, WIRE_KIND_COUNT);
	script->type = rng_below(rng, has_all ? ELEMENT_TYPE_COUNT : ELEMENT_I64 + 1);

	unsigned ops = element_is_integer(script->type) ? ELEMENT_OP_COUNT : ELEMENT_PROD + 1;

	script->op =
		rng_chance(rng, 0.4) ? ELEMENT_SUM : rng_below(rng, has_all ? ops : ELEMENT_PROD);
	script->root = rng_below(rng, job->config.size);
	script->salt = rng_next(rng);
	script->count = pick_count(rng, script, job);
	for (unsigned rank = 0; rank < job->config.size; rank++)
		for (size_t i = 0; i < MIN(PERIOD, script->count * job->config.size); i++)
			pick_element(rng, script->type,
				     script->inputs[rank] + i * element_size(script->type));
	run_say(job->run, "  %s (%s) of %" PRIu64 " %s, root %u", wire_kind_name(script->kind),
		element_op_name(script->op), script->count, element_type_name(script->type),
		script->root);
}

static void fail(const struct call *call, const char *what, uint64_t offset)
{
	const struct rank *rank = call->rank;

	run_fail(rank->job->run, "%s rank %u, call %u (%s): %s at byte %" PRIu64,
		 rank->job->config.name, rank->index, (unsigned)(call - rank->calls) + 1,
		 wire_kind_name(call->script->kind), what, offset);
}

static void read_input(struct collective *self, uint64_t offset, void *to, size_t length)
{
	const struct call *call = CONTAINER_OF(self, struct call, collective);

	if (!call->memory || offset + length > call->input_bytes)
		fail(call, "it reads what is not its input, or no longer", offset);
	else
		memcpy(to, call->memory + call->input_at + offset, length);
}

static void write_output(struct collective *self, uint64_t offset, const void *from, size_t length)
{
	const struct call *call = CONTAINER_OF(self, struct call, collective);

	if (!call->memory || offset + length > call->output_bytes)
		fail(call, "it writes what is not its output, or no longer", offset);
	else
		memcpy(call->memory + call->output_at + offset, from, length);
}

static void check_result(struct call *call)
{
	struct job *job = call->rank->job;
	bool on_hosts = verdict_on_path(call->rank);
	size_t at = 0;

	/* Between hosts, one who only gives may be done before anybody has seen the difference. */
	if (job->odd_rank != NOBODY && call->script == &job->scripts[job->odd_call]) {
		if (!on_hosts)
			fail(call, "ranks differ in length, yet it has a result", 0);
		return;
	}
	call->rank->saturated += oracle_expect(call, call->expected + call->output_at);
	job->run->tally->results++;
	timing_check(call);
	if (call->rank->remote && call->rank->returned == job->call_count)
		remote_check_window(call->rank);
	if (memcmp(call->memory, call->expected, call->bytes) == 0)
		return;
	while (call->memory[at] == call->expected[at])
		at++;
	fail(call, "wrong result", at - call->output_at);
}

void call_free(struct call *call)
{
	if (call->memory)
		explicit_bzero(call->memory, call->bytes);
	free(call->memory);
	free(call->expected);
	call->memory = call->expected = NULL;
}

static void on_done(struct collective *self, enum wire_fault fault)
{
	struct call *call = CONTAINER_OF(self, struct call, collective);
	struct rank *rank = call->rank;
	struct run *run = rank->job->run;

	run_say(run, "%s rank %u: call %u %s", rank->job->config.name, rank->index,
		rank->returned + 1, fault ? "fails" : "returns");
	call->returned_ns = run_now_ns(run);
	if (call != &rank->calls[rank->returned++])
		fail(call, "it returns out of turn", 0);
	else if (fault)
		verdict_on_fault(rank, call->submitted_ns);
	else
		check_result(call);
	call_free(call);
	if (rank->wake_ns == TIME_NEVER)
		rank->wake_ns = run_now_ns(run) + any_scale(&run->rng, rank->job->think_ns);
	if (rank->stage == RANK_CLOSING)
		rank->closing_ns = run_now_ns(run);
	run->has_news = true;
}

static void lay_out_exchanges(struct call *call)
{
	size_t size = element_size(call->script->type);
	unsigned self = call->rank->index;

	for (unsigned other = 0; other < call->rank->job->config.size; other++) {
		call->exchanges[other] = (struct exchange){
			call->input_bytes, size * oracle_share(call->script, self, other),
			call->output_bytes, size * oracle_share(call->script, other, self)};
		call->input_bytes += call->exchanges[other].send_bytes;
		call->output_bytes += call->exchanges[other].receive_bytes;
	}
	call->collective.exchanges = call->exchanges;
}

static void lay_out(struct call *call, bool in_place)
{
	enum wire_kind kind = call->script->kind;
	size_t part = call->collective.count * element_size(call->script->type);
	size_t all = part * call->rank->job->config.size, own_at = part * call->rank->index;

	if (kind == WIRE_ALLTOALL) {
		lay_out_exchanges(call);
	} else {
		call->input_bytes = kind == WIRE_REDUCE_SCATTER ? all : part;
		call->output_bytes = kind == WIRE_ALLGATHER ? all : part;
	}
	if (!in_place || kind == WIRE_ALLTOALL)
		call->output_at = call->input_bytes;
	else if (kind == WIRE_REDUCE_SCATTER)
		call->output_at = own_at;
	else if (kind == WIRE_ALLGATHER)
		call->input_at = own_at;
	call->bytes = MAX(call->input_at + call->input_bytes, call->output_at + call->output_bytes);
}

void call_submit(struct rank *rank)
{
	struct job *job = rank->job;
	unsigned index = rank->submitted++;
	const struct script *script = &job->scripts[index];
	struct call *call = &rank->calls[index];
	size_t size = element_size(script->type);
	bool is_odd = rank->index == job->odd_rank && index == job->odd_call;

	*call = (struct call){
		.collective = {.kind = script->kind,
			       .type = script->type,
			       .op = script->op,
			       .root = script->root,
			       .count = script->count - is_odd,
			       .read = read_input,
			       .write = write_output,
			       .done = on_done},
		.rank = rank,
		.script = script,
		.submitted_ns = run_now_ns(job->run),
	};
	timing_note_submit(call);
	lay_out(call, rng_chance(&job->run->rng, 0.5));
	call->collective.input_lasts = call->output_at >= call->input_at + call->input_bytes;
	call->memory = malloc(call->bytes + 1);
	call->expected = malloc(call->bytes + 1);
	memset(call->memory, 0xa5, call->bytes);
	oracle_tile(call->memory + call->input_at, script->inputs[rank->index], size, 0,
		    call->input_bytes / size);
	memcpy(call->expected, call->memory, call->bytes);
	member_submit(runner_rank_member(rank->process), &call->collective, call->submitted_ns);
}
