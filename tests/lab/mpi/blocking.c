/* The blocking collectives. Each runs twice, and whole buffers are compared, gaps and all. */
#include <math.h>

#include "tests/lab/mpi/ranks.h"

#define COUNT_MAX 5003
#define ROOM (8 * COUNT_MAX * 16)
#define WORDS 3000

static _Alignas(16) uint8_t input[ROOM], got[ROOM], expected[ROOM];

#define BOTH(function, ...) \
	do { \
		void *output = memcpy(got, input, ROOM); \
		MPI_##function(__VA_ARGS__); \
		output = memcpy(expected, input, ROOM); \
		PMPI_##function(__VA_ARGS__); \
	} while (0)
#define SAME(function, ...) \
	do { \
		BOTH(function, __VA_ARGS__); \
		CHECK(memcmp(got, expected, ROOM) == 0); \
	} while (0)

static void fill_bytes(void)
{
	uint64_t state = rank + 1;

	for (size_t i = 0; i < ROOM; i++) {
		state = state * 6364136223846793005 + 1442695040888963407;
		input[i] = state >> 56;
	}
}

/* Whole numbers of both signs, so that no order of four terms or factors rounds. */
static void fill_numbers(char kind)
{
	for (int i = 0; i < ROOM / (kind == 'f' || kind == 'i' ? 4 : 8); i++) {
		int value = (i * 31 + rank * 577) % 101 - 50;

		if (kind == 'f')
			((float *)input)[i] = value;
		else if (kind == 'd')
			((double *)input)[i] = value;
		else if (kind == 'i')
			((int32_t *)input)[i] = value;
		else
			((int64_t *)input)[i] = value * INT64_C(5000000011);
	}
}

static void reduce_all_ways(int count, MPI_Datatype type, MPI_Op op)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	int root = count % size, bytes;

	SAME(Allreduce, input, output, count, type, op, comm);
	SAME(Allreduce, MPI_IN_PLACE, output, count, type, op, comm);
	SAME(Reduce, input, rank == root ? output : NULL, count, type, op, root, comm);
	SAME(Reduce, rank == 0 ? MPI_IN_PLACE : input, output, count, type, op, 0, comm);
	SAME(Reduce_scatter_block, input, output, count, type, op, comm);
	BOTH(Reduce_scatter_block, MPI_IN_PLACE, output, count, type, op, comm);
	MPI_Type_size(type, &bytes);
	CHECK(memcmp(got, expected, (size_t)count * bytes) == 0);
}

/* 2 types with 4 operators, 4 with 3 and 4 with one, at 3 lengths: 72 times each way. */
void scenario_reductions(void)
{
	const struct {
		MPI_Datatype type;
		char kind;
		int ops;
	} types[] = {
		{MPI_FLOAT, 'f', 4},
		{MPI_DOUBLE, 'd', 4},
		{MPI_INT, 'i', 3},
		{MPI_INT32_T, 'i', 3},
		{MPI_LONG, 'l', 3},
		{MPI_LONG_LONG, 'l', 3},
		{MPI_UNSIGNED, 'i', 1},
		{MPI_UINT64_T, 'l', 1},
		{MPI_C_FLOAT_COMPLEX, 'f', 1},
		{MPI_C_DOUBLE_COMPLEX, 'd', 1},
	};
	const MPI_Op ops[] = {MPI_SUM, MPI_MIN, MPI_MAX, MPI_PROD};
	static const int counts[] = {0, 1, COUNT_MAX};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		fill_numbers(types[i].kind);
		for (int op = 0; op < types[i].ops; op++)
			for (size_t at = 0; at < ARRAY_SIZE(counts); at++)
				reduce_all_ways(counts[at], types[i].type, ops[op]);
	}
	MPI_Barrier(MPI_COMM_WORLD);
}

static float fraction(int of_rank, int index)
{
	return 1.0F / (float)(1 + (index * 31 + of_rank * 577) % 1001);
}

/* Sums that round, and so tell the order of their terms. Under one switch it is that of the ranks.
 */
void scenario_rounding(void)
{
	float *own = (float *)input, *sums = (float *)got;
	const int count = ROOM / sizeof(float);

	for (int i = 0; i < count; i++)
		own[i] = fraction(rank, i);
	MPI_Allreduce(own, sums, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++) {
		float sum = 0;

		for (int other = 0; other < size; other++)
			sum += fraction(other, i);
		CHECK(sums[i] == sum);
	}
}

static void keep_left(void *left, void *right, int *count, UNUSED MPI_Datatype *type)
{
	memcpy(right, left, *count * sizeof(int));
}

/* What is left to MPI, and where MPI leaves the result open. */
void scenario_others(void)
{
	MPI_Comm comm = MPI_COMM_WORLD, half, inter;
	float extremes[] = {rank == 1 ? NAN : 1, rank == 1 ? -0.0F : 0};
	int class;
	MPI_Op own;

	fill_bytes();
	SAME(Allreduce, input, output, 100, MPI_2INT, MPI_MAXLOC, comm);
	SAME(Allreduce, input, output, 0, MPI_C_FLOAT_COMPLEX, MPI_PROD, comm);
	SAME(Allreduce, input, output, 0, MPI_LONG_DOUBLE, MPI_SUM, comm);
	MPI_Op_create(keep_left, false, &own);
	SAME(Allreduce, input, output, 100, MPI_INT, own, comm);
	MPI_Op_free(&own);

	MPI_Comm_split(comm, rank > 0, 0, &half);
	MPI_Intercomm_create(half, 0, comm, rank == 0, 0, &inter);
	check_sum(inter);
	SAME(Gather, input, 2, MPI_INT, output, 2, MPI_INT, rank == 0 ? MPI_ROOT : 0, inter);
	SAME(Alltoall, input, 2, MPI_INT, output, 2, MPI_INT, inter);
	MPI_Comm_free(&inter);

	MPI_Comm_set_errhandler(half, MPI_ERRORS_RETURN);
	MPI_Error_class(MPI_Bcast(input, 1, MPI_INT, size, half), &class);
	CHECK(class == MPI_ERR_ROOT);
	MPI_Error_class(MPI_Bcast(input, -1, MPI_INT, 0, half), &class);
	CHECK(class == MPI_ERR_COUNT);
	MPI_Error_class(MPI_Allreduce(input, got, 1, MPI_FLOAT, MPI_BAND, half), &class);
	CHECK(class == MPI_ERR_OP);
	MPI_Comm_free(&half);

	MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_FLOAT, MPI_MIN, comm);
	CHECK(isnan(extremes[0]) && signbit(extremes[1]));
}

enum {
	INTS,
	BYTES,
	CONTIGUOUS,
	STRIDED,
	RESIZED,
	SWAPPED,
	ABSOLUTE,
	LAYOUTS
};

struct layout {
	void *base;
	int count;
	MPI_Datatype type;
};

/* WORDS integers in or around `buffer`. */
static struct layout layout_of(int kind, void *buffer)
{
	struct layout made = {buffer, 1, MPI_DATATYPE_NULL};
	MPI_Aint address;

	MPI_Get_address(buffer, &address);
	if (kind == INTS || kind == BYTES) {
		MPI_Type_dup(kind == INTS ? MPI_INT : MPI_BYTE, &made.type);
		made.count = kind == INTS ? WORDS : WORDS * sizeof(int);
	} else if (kind == CONTIGUOUS) {
		MPI_Type_contiguous(WORDS, MPI_INT, &made.type);
	} else if (kind == STRIDED) {
		MPI_Type_vector(WORDS / 3, 3, 5, MPI_INT, &made.type);
	} else if (kind == RESIZED) {
		MPI_Type_create_resized(MPI_INT, -4, 12, &made.type);
		made.count = WORDS;
	} else if (kind == SWAPPED) {
		MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &made.type);
		made.count = WORDS / 2;
	} else {
		MPI_Type_create_hindexed_block(1, WORDS, &address, MPI_INT, &made.type);
		made.base = MPI_BOTTOM;
	}
	MPI_Type_commit(&made.type);
	return made;
}

/* `way` 0 is a broadcast, 1 gathers, and 2 gathers in place. Each rank has its own layouts. */
static void move(int turn, int way, bool plain)
{
	void *output = memcpy(plain ? expected : got, input, ROOM);
	struct layout from = layout_of((turn + 2 * rank) % LAYOUTS, input);
	struct layout to = layout_of((turn + rank) % LAYOUTS, output);

	if (way == 0)
		(plain ? PMPI_Bcast : MPI_Bcast)(to.base, to.count, to.type, turn % size,
						 MPI_COMM_WORLD);
	else
		(plain ? PMPI_Allgather
		       : MPI_Allgather)(way == 1 ? from.base : MPI_IN_PLACE, from.count,
					way == 1 ? from.type : MPI_DATATYPE_NULL, to.base, to.count,
					to.type, MPI_COMM_WORLD);
	MPI_Type_free(&from.type);
	MPI_Type_free(&to.type);
}

void scenario_datatypes(void)
{
	fill_bytes();
	for (int turn = 0; turn < LAYOUTS; turn++)
		for (int way = 0; way < 3; way++) {
			move(turn, way, false);
			move(turn, way, true);
			CHECK(memcmp(got, expected, ROOM) == 0);
		}
	SAME(Bcast, output, 7, MPI_SHORT_INT, 1, MPI_COMM_WORLD);
	SAME(Bcast, output, 0, MPI_INT, 1, MPI_COMM_WORLD);
	SAME(Allgather, input, 3, MPI_CHAR, output, 3, MPI_CHAR, MPI_COMM_WORLD);
	SAME(Allgather, NULL, 0, MPI_INT, output, 0, MPI_INT, MPI_COMM_WORLD);
}

/* 3 broadcasts and a gathering of the type itself, and of others that are made of it. */
static void move_wrapped(MPI_Datatype type)
{
	MPI_Datatype wrapped[2];

	MPI_Type_contiguous(3, type, &wrapped[0]);
	MPI_Type_dup(type, &wrapped[1]);
	SAME(Bcast, output, 5, type, 1, MPI_COMM_WORLD);
	SAME(Allgather, input, 5, type, output, 5, type, MPI_COMM_WORLD);
	for (size_t i = 0; i < ARRAY_SIZE(wrapped); i++) {
		MPI_Type_commit(&wrapped[i]);
		SAME(Bcast, output, 5, wrapped[i], 1, MPI_COMM_WORLD);
		MPI_Type_free(&wrapped[i]);
	}
}

/* 11 predefined types, and 11 derived ones of the combiners that scenario_datatypes lacks. */
void scenario_odd_datatypes(void)
{
	MPI_Datatype predefined[11] = {MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT, MPI_2INTEGER,
				       MPI_PACKED,     MPI_WCHAR,           MPI_LOGICAL,
				       MPI_CHARACTER,  MPI_C_BOOL};
	MPI_Datatype derived[11], *next = derived;
	int lengths[] = {2, 1}, places[] = {3, 0};
	MPI_Aint offsets[] = {24, 0};

	MPI_Type_create_f90_integer(9, &predefined[8]);
	MPI_Type_create_f90_complex(6, 30, &predefined[9]);
	MPI_Type_create_f90_real(12, 30, &predefined[10]);
	MPI_Datatype real = predefined[10];
	MPI_Type_contiguous(0, real, next++);
	MPI_Type_vector(2, 1, 3, real, next++);
	MPI_Type_create_hvector(2, 1, 24, real, next++);
	MPI_Type_indexed(2, lengths, places, real, next++);
	MPI_Type_create_hindexed(2, lengths, offsets, real, next++);
	MPI_Type_create_struct(2, lengths, offsets, &predefined[9], next++);
	MPI_Type_create_subarray(2, (int[]){4, 5}, lengths, lengths, MPI_ORDER_FORTRAN, real,
				 next++);
	MPI_Type_create_darray(2, 1, 1, (int[]){9}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2},
			       (int[]){2}, MPI_ORDER_C, real, next++);
	MPI_Type_create_resized(real, 0, 16, next++);
	MPI_Type_dup(real, next++);
#if MPI_VERSION >= 4
	MPI_Type_contiguous_c(2, real, next++);
#else
	MPI_Type_contiguous(2, real, next++);
#endif
	fill_bytes();
	for (size_t i = 0; i < ARRAY_SIZE(predefined); i++)
		move_wrapped(predefined[i]);
	for (size_t i = 0; i < ARRAY_SIZE(derived); i++) {
		MPI_Type_commit(&derived[i]);
		move_wrapped(derived[i]);
		MPI_Type_free(&derived[i]);
	}
}

static void use_and_free(MPI_Comm comm)
{
	check_sum(comm);
	MPI_Comm_free(&comm);
}

/* Ten sums on every rank, and one more on ranks 0 and 1. */
void scenario_communicators(void)
{
	MPI_Comm world = MPI_COMM_WORLD, comm, half, copy;
	MPI_Group all, two;
	MPI_Request request;

	MPI_Comm_group(world, &all);
	MPI_Group_incl(all, 2, (int[]){1, 0}, &two);
	if (rank < 2) {
		MPI_Comm_create_group(world, two, 0, &comm);
		use_and_free(comm);
	}
	check_sum(MPI_COMM_SELF);
	MPI_Comm_split(world, rank % 2, -rank, &half);
	check_sum(half);
	MPI_Comm_dup(half, &copy);
	MPI_Intercomm_create(half, 0, world, size - 1 - (rank % 2 == (size - 1) % 2), 0, &comm);
	MPI_Comm_free(&half);
	use_and_free(copy);
	MPI_Intercomm_merge(comm, rank % 2, &copy);
	MPI_Comm_free(&comm);
	use_and_free(copy);
#if MPI_VERSION >= 4
	MPI_Comm_idup_with_info(world, MPI_INFO_NULL, &comm, &request);
#else
	MPI_Comm_idup(world, &comm, &request);
#endif
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	use_and_free(comm);
	MPI_Comm_create(world, all, &comm);
	use_and_free(comm);
	MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
	use_and_free(comm);
	MPI_Cart_create(world, 2, (int[]){size, 1}, (int[]){0, 0}, false, &comm);
	MPI_Cart_sub(comm, (int[]){true, false}, &copy);
	use_and_free(comm);
	use_and_free(copy);
	check_sum(world);
	MPI_Group_free(&all);
	MPI_Group_free(&two);
}

/* The same calls as `languages` in ranks.F90 makes, with C's names for the types. */
void scenario_languages(void)
{
	int pair[] = {100, 100}, root = rank;
	int64_t most = (int64_t)rank << 40;
	double half = 0.5;
	MPI_Comm comm;

	MPI_Allreduce(MPI_IN_PLACE, pair, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
	MPI_Allreduce(MPI_IN_PLACE, &half, 1, MPI_DOUBLE, MPI_SUM, comm);
#if MPI_VERSION >= 4
	MPI_Allreduce_c(MPI_IN_PLACE, &most, 1, MPI_INT64_T, MPI_MAX, comm);
	MPI_Bcast_c(&root, 1, MPI_INT, 0, comm);
#else
	MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT64_T, MPI_MAX, comm);
	MPI_Bcast(&root, 1, MPI_INT, 0, comm);
#endif
	MPI_Barrier(comm);
	MPI_Comm_free(&comm);
	CHECK(pair[0] == 100 * size && pair[1] == 100 * size && half == 0.5 * size);
	CHECK(most == (int64_t)(size - 1) << 40 && root == size - 1);
}

/* 30 communicators at once, with a sum on each. */
void scenario_many(void)
{
	MPI_Comm comms[30];

	for (size_t i = 0; i < ARRAY_SIZE(comms); i++) {
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
		check_sum(comms[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(comms); i++)
		MPI_Comm_free(&comms[i]);
}
