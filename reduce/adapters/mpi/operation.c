#include "reduce/adapters/mpi/operation.h"

#include <stdlib.h>

#include "reduce/adapters/mpi/failure.h"
#include "reduce/adapters/mpi/layout.h"

/* Padding of this many bytes costs less than a call for one more part. */
#define CHEAP_PADDING_BYTES 4096

struct operation {
	enum operation_kind kind;
	struct comm_tree *tree;
	struct tally tally;
	struct reduction reduction;
	int root;
	struct layout input, output;
	uint64_t stride; /* of the ranks' parts in a reduce-scatter or an all-gather */
	bool by_part;    /* or each of those is a reduce or a broadcast of its own */
	int started, finished, error;
	struct sumwire_request *requests[]; /* one for each rank */
};

static bool reduces(enum operation_kind kind)
{
	return kind == OPERATION_ALLREDUCE || kind == OPERATION_REDUCE ||
	       kind == OPERATION_REDUCE_SCATTER;
}

/* MPICH asks for no datatype where there is no data. */
static bool is_valid(const struct side *side, int size)
{
	for (int i = 0; i < (side->counts ? size : 1); i++)
		if (side_count(side, i) < 0 ||
		    (side_count(side, i) && datatype_is_null(side->datatype)))
			return false;
	return true;
}

static bool has_arrays(const struct call *call)
{
	const struct side *send = &call->send, *receive = &call->receive;

	switch (call->function.collective) {
	case COLLECTIVE_REDUCE_SCATTER:
		return receive->counts;
	case COLLECTIVE_ALLGATHERV:
		return receive->counts && receive->displacements;
	case COLLECTIVE_ALLTOALLV:
		return receive->counts && receive->displacements &&
		       (send->base == MPI_IN_PLACE || (send->counts && send->displacements));
	default:
		return true;
	}
}

/* Ranks may describe the data that they move differently, so every datatype is offloaded for that.
 */
enum path operation_path(const struct call *call, int size)
{
	enum operation_kind kind = collective_operation(call->function.collective);

	if (call->common.root < 0 || call->common.root >= size || !has_arrays(call) ||
	    (call->function.form != FORM_BLOCKING && !call->request) ||
	    (call->receive.base == MPI_IN_PLACE && kind != OPERATION_REDUCE) ||
	    !is_valid(&call->receive, size) ||
	    (call->send.base != MPI_IN_PLACE && !is_valid(&call->send, size)))
		return PATH_ARGUMENT;
	return reduces(kind) ? reduction_of(call->receive.datatype, call->common.op).path
			     : PATH_SWITCH;
}

static int give_up(const struct operation *self, const char *text)
{
	int error = failure_code(self->tally.function, text);

	tree_abort(self->tree, text);
	return error;
}

/* Passes on the result of a copy. */
static int check_copy(const struct operation *self, int error)
{
	char text[MPI_MAX_ERROR_STRING];
	int length;

	if (error) {
		PMPI_Error_string(error, text, &length);
		tree_abort(self->tree, text);
	}
	return error;
}

static struct side part_at(const void *base, const struct side *whole, int rank)
{
	return (struct side){base, side_count(whole, rank), .datatype = whole->datatype};
}

/* Returns what is wrong with the call, or NULL. */
static const char *open_layouts(struct operation *self, const struct call *call)
{
	const struct side *receive = &call->receive;
	int rank = self->tree->rank, size = self->tree->size;
	bool in_place = call->send.base == MPI_IN_PLACE, is_root = rank == self->root;
	struct side send = in_place || reduces(self->kind) ? *receive : call->send, own;

	send.base = in_place ? receive->base : call->send.base;
	switch (self->kind) {
	case OPERATION_ALLREDUCE:
	case OPERATION_REDUCE:
		is_root |= self->kind == OPERATION_ALLREDUCE;
		if (is_root ? receive->base == MPI_IN_PLACE : in_place)
			return "MPI_IN_PLACE is for the root's send buffer alone";
		layout_open(&self->input, &send, 1);
		if (is_root)
			layout_open(&self->output, receive, 1);
		return NULL;
	case OPERATION_REDUCE_SCATTER:
		own = part_at(receive->base, receive, rank);
		layout_open(&self->input, &send, size);
		layout_open(&self->output, &own, 1);
		return NULL;
	case OPERATION_BROADCAST:
		layout_open(is_root ? &self->input : &self->output, receive, 1);
		return NULL;
	case OPERATION_ALLGATHER:
		layout_open(&self->output, receive, size);
		own = in_place ? part_at(self->output.parts[rank].base, receive, rank) : send;
		layout_open(&self->input, &own, 1);
		return self->input.lengths[0] == self->output.lengths[rank]
			       ? NULL
			       : "a rank must send as many bytes as it receives from itself";
	case OPERATION_ALLTOALL:
		layout_open(&self->input, &send, size);
		layout_open(&self->output, receive, size);
		return NULL;
	default:
		return NULL;
	}
}

/* The side of a reduce-scatter or an all-gather that has every rank's part. */
static const struct layout *whole_of(const struct operation *self)
{
	return self->kind == OPERATION_ALLGATHER ? &self->output : &self->input;
}

/*
 * libsumwire takes parts of one length, so shorter ones are padded, unless that would add more than
 * half. All ranks know the same lengths, and so choose alike.
 */
static void choose_stride(struct operation *self)
{
	const struct layout *whole = whole_of(self);
	uint64_t longest = 0, total = 0, parts = whole->part_count;

	for (uint64_t i = 0; i < parts; i++) {
		longest = MAX(longest, whole->lengths[i]);
		total += whole->lengths[i];
	}
	self->by_part = parts * longest - total > total / 2 + parts * CHEAP_PADDING_BYTES;
	self->stride = self->by_part ? 0 : longest;
}

/* Whether the two overlap in a way that libsumwire does not allow. */
static bool collide(const struct operation *self)
{
	const struct layout *input = &self->input, *output = &self->output;
	int rank = self->tree->rank;

	if (!layout_overlaps(input, output))
		return false;
	if (self->kind == OPERATION_ALLGATHER)
		return input->base != output->base + output->offsets[rank];
	if (self->kind == OPERATION_REDUCE_SCATTER)
		return output->base != input->base + input->offsets[rank];
	return self->kind == OPERATION_ALLTOALL || input->base != output->base;
}

/* Where the two collide, the shorter is staged. In an all-to-all that is the input. */
static bool stage(struct operation *self)
{
	bool scatters = self->kind == OPERATION_REDUCE_SCATTER;
	struct layout *first = scatters ? &self->input : &self->output;
	struct layout *second = scatters ? &self->output : &self->input;

	if (scatters || self->kind == OPERATION_ALLGATHER)
		choose_stride(self);
	return (layout_fits(first, self->stride) || layout_stage(first, self->stride)) &&
	       ((layout_fits(second, self->stride) && !collide(self)) ||
		layout_stage(second, self->stride));
}

int operation_create(struct operation **operation, const struct call *call, struct comm_tree *tree,
		     struct tally tally)
{
	struct operation *self = process_or_abort(
		malloc(sizeof(*self) + tree->size * sizeof(struct sumwire_request *)));

	*self = (struct operation){collective_operation(call->function.collective), tree_hold(tree),
				   tally, .root = call->common.root};
	if (reduces(self->kind))
		self->reduction = reduction_of(call->receive.datatype, call->common.op);

	const char *fault = open_layouts(self, call) ?: stage(self) ? NULL : "out of memory";
	int error = fault ? give_up(self, fault) : MPI_SUCCESS;

	if (fault)
		operation_free(self);
	*operation = fault ? NULL : self;
	return error;
}

void operation_free(struct operation *self)
{
	layout_close(&self->input);
	layout_close(&self->output);
	tree_release(self->tree);
	free(self);
}

/* Runs libsumwire's `name`, or starts it if there is a place for the request. */
#define SUBMIT(request, name, ...) \
	((request) ? sumwire_##name##_start(__VA_ARGS__, request) : sumwire_##name(__VA_ARGS__))

static enum sumwire_result submit_whole(const struct operation *self,
					struct sumwire_request **request)
{
	const struct layout *input = &self->input, *output = &self->output;
	const struct reduction *how = &self->reduction;
	struct sumwire_comm *comm = self->tree->offload;
	char *data = input->base ?: output->base; /* a broadcast has one of the two */

	switch (self->kind) {
	case OPERATION_ALLREDUCE:
		return SUBMIT(request, allreduce, comm, input->base, output->base,
			      input->span / how->element_bytes, how->type, how->op);
	case OPERATION_REDUCE:
		return SUBMIT(request, reduce, comm, input->base, output->base,
			      input->span / how->element_bytes, how->type, how->op, self->root);
	case OPERATION_REDUCE_SCATTER:
		return SUBMIT(request, reduce_scatter, comm, input->base, output->base,
			      self->stride / how->element_bytes, how->type, how->op);
	case OPERATION_BROADCAST:
		return SUBMIT(request, broadcast, comm, data, data, input->span + output->span,
			      BYTE_TYPE, self->root);
	case OPERATION_ALLGATHER:
		return SUBMIT(request, allgather, comm, input->base, output->base, self->stride,
			      BYTE_TYPE);
	case OPERATION_ALLTOALL:
		return SUBMIT(request, alltoallv, comm, input->base, input->lengths, input->offsets,
			      output->base, output->lengths, output->offsets, BYTE_TYPE);
	default:
		return SUBMIT(request, barrier, comm);
	}
}

static enum sumwire_result start_part(const struct operation *self, int owner,
				      struct sumwire_request **request)
{
	const struct layout *whole = whole_of(self);
	const struct reduction *how = &self->reduction;
	char *part = whole->base + whole->offsets[owner];
	uint64_t bytes = whole->lengths[owner];

	if (self->kind == OPERATION_ALLGATHER)
		return sumwire_broadcast_start(self->tree->offload, self->input.base, part, bytes,
					       BYTE_TYPE, owner, request);
	return sumwire_reduce_start(self->tree->offload, part, self->output.base,
				    bytes / how->element_bytes, how->type, how->op, owner, request);
}

/* Keeps the first failure. Returns whether there has been none. */
static bool note(struct operation *self, enum sumwire_result result)
{
	if (result != SUMWIRE_OK && !self->error)
		self->error = give_up(self, sumwire_last_error());
	return !self->error;
}

static bool prepare(struct operation *self)
{
	self->started = self->finished = 0;
	self->error = check_copy(self, layout_pack(&self->input));
	return !self->error;
}

static int conclude(struct operation *self)
{
	int error = self->error ?: check_copy(self, layout_unpack(&self->output));

	if (error)
		return error;
	self->tally.path =
		self->kind == OPERATION_ALLTOALL ? PATH_EXCHANGE : tree_path_taken(self->tree);
	report_count(self->tally);
	return MPI_SUCCESS;
}

int operation_start(struct operation *self)
{
	int error = MPI_SUCCESS;

	if (prepare(self) && !self->by_part)
		self->started = note(self, submit_whole(self, self->requests));
	for (int owner = 0; self->by_part && !self->error && owner < self->tree->size; owner++)
		if (whole_of(self)->lengths[owner])
			self->started +=
				note(self, start_part(self, owner, &self->requests[self->started]));
	/* The tree has been aborted, so the parts that did start end at once. */
	if (self->error)
		operation_finish(self, true, &error);
	return error;
}

bool operation_finish(struct operation *self, bool blocking, int *error)
{
	for (; self->finished < self->started; self->finished++) {
		struct sumwire_request *request = self->requests[self->finished];
		enum sumwire_result result =
			blocking ? sumwire_wait(request) : sumwire_test(request);

		if (result == SUMWIRE_IN_PROGRESS)
			return false;
		note(self, result);
	}
	*error = conclude(self);
	return true;
}

/* libsumwire's blocking calls cost less than a start and a wait. */
int operation_run(struct operation *self)
{
	int error;

	if (self->by_part) {
		error = operation_start(self);
		if (!error)
			operation_finish(self, true, &error);
		return error;
	}
	if (prepare(self))
		note(self, submit_whole(self, NULL));
	return conclude(self);
}

MPI_Comm operation_comm(const struct operation *self)
{
	const struct comm_tree *tree = self->tree->parent ?: self->tree;

	return tree->freed ? MPI_COMM_WORLD : tree->comm;
}
