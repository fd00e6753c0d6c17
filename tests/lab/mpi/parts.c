/*
 * Collectives with a count for each rank, on ranks that describe their buffers differently.
 * Expected results are worked out here, and whole buffers are compared, gaps and all.
 */
#include "tests/lab/mpi/forms.h"

#define WORDS_MAX 6000 /* in a part */
#define ROOM (3 * (WORDS_MAX + 2) * RANKS_MAX)
#define GAP (-1)

enum lengths {
	EQUAL,
	CLOSE,  /* the adapter pads them */
	UNEVEN, /* it makes a call for each */
	EMPTY,
	LENGTHS
};

enum shape {
	INTS,
	SPREAD,    /* every third integer */
	SWAPPED,   /* pairs, the second first */
	BACKWARDS, /* plain, with displacements below zero and room between the parts */
	SHAPES
};

/* An array of words as one rank describes it. */
struct buffer {
	enum shape shape;
	int *base;
	int counts[RANKS_MAX], places[RANKS_MAX];
	MPI_Datatype type;
};

static int sent[ROOM], got[ROOM], expected[ROOM];

/* Of the part that the ranks `a` and `b` exchange. Always even. */
static int words_of(enum lengths lengths, int a, int b)
{
	const int words[LENGTHS] = {10, (a + b) % 3 * 2, a + b == 1 ? WORDS_MAX : 2 * (a + b), 0};

	return words[lengths];
}

static int word(int from, int to, int index)
{
	return (from * RANKS_MAX + to) * 10000 + index;
}

static int words_per_element(enum shape shape)
{
	return shape == SWAPPED ? 2 : 1;
}

/* Part r has the words that r exchanges with `partner`. */
static struct buffer describe(int *array, enum shape shape, enum lengths lengths, int partner)
{
	struct buffer buffer = {shape, .base = shape == BACKWARDS ? array + ROOM : array};

	for (int r = 0, end = 0; r < size; r++) {
		buffer.counts[r] = words_of(lengths, r, partner) / words_per_element(shape);
		end += buffer.counts[r] + (shape == BACKWARDS);
		buffer.places[r] = shape == BACKWARDS ? -end : end - buffer.counts[r];
	}
	if (shape == SPREAD)
		MPI_Type_create_resized(MPI_INT, 0, 3 * sizeof(int), &buffer.type);
	else if (shape == SWAPPED)
		MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &buffer.type);
	else
		MPI_Type_dup(MPI_INT, &buffer.type);
	MPI_Type_commit(&buffer.type);
	return buffer;
}

static int *word_at(const struct buffer *buffer, int part, int index)
{
	int at = buffer->places[part] * words_per_element(buffer->shape) + index;

	return buffer->base + (buffer->shape == SPREAD ? 3 * at : at ^ (buffer->shape == SWAPPED));
}

static void write_part(const struct buffer *buffer, int part, int from, int to)
{
	for (int i = 0; i < buffer->counts[part] * words_per_element(buffer->shape); i++)
		*word_at(buffer, part, i) = word(from, to, i);
}

/* In an all-gather every part is as if for rank 0. The datatypes are freed while the call runs. */
static void move(enum call_form form, enum lengths lengths, int turn, bool gathers, bool in_place)
{
	int partner = gathers ? 0 : rank;
	struct buffer from = describe(sent, (turn + 2 * rank + 1) % SHAPES, lengths, partner);
	struct buffer to = describe(got, (turn + rank) % SHAPES, lengths, partner);
	struct buffer wanted = describe(expected, to.shape, lengths, partner);
	MPI_Datatype from_type = in_place ? MPI_DATATYPE_NULL : from.type;
	MPI_Request request;

	memset(got, GAP, sizeof(got));
	memset(expected, GAP, sizeof(expected));
	for (int r = 0; r < size; r++) {
		write_part(&wanted, r, r, partner);
		if (!gathers || r == rank)
			write_part(in_place ? &to : &from, r, rank, gathers ? 0 : r);
	}
	if (gathers)
		BEGIN(form, &request, Allgatherv, allgatherv,
		      in_place ? MPI_IN_PLACE : word_at(&from, rank, 0) - (from.shape == SWAPPED),
		      from.counts[rank], from_type, to.base, to.counts, to.places, to.type,
		      MPI_COMM_WORLD);
	else
		BEGIN(form, &request, Alltoallv, alltoallv, in_place ? MPI_IN_PLACE : from.base,
		      in_place ? NULL : from.counts, in_place ? NULL : from.places, from_type,
		      to.base, to.counts, to.places, to.type, MPI_COMM_WORLD);
	MPI_Type_free(&from.type);
	MPI_Type_free(&to.type);
	MPI_Type_free(&wanted.type);
	finish(form, &request);
	CHECK(memcmp(got, expected, sizeof(got)) == 0);
}

static void reduce(enum call_form form, enum lengths lengths, bool in_place)
{
	int counts[RANKS_MAX], *input = in_place ? got : sent;
	MPI_Request request;

	memset(got, GAP, sizeof(got));
	for (int r = 0; r < size; r++) {
		counts[r] = words_of(lengths, r, 0);
		for (int i = 0; i < counts[r]; i++)
			*input++ = word(rank, r, i);
	}
	BEGIN(form, &request, Reduce_scatter, reduce_scatter, in_place ? MPI_IN_PLACE : sent, got,
	      counts, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
	finish(form, &request);
	for (int i = 0; i < counts[rank]; i++)
		CHECK(got[i] == word(size - 1, rank, i));
	CHECK(in_place || got[counts[rank]] == GAP);
}

/* The parts that a rank sends and those that it receives take turns in one array. */
static void exchange_within_one_array(void)
{
	int ones[RANKS_MAX], even[RANKS_MAX], array[2 * RANKS_MAX];

	for (int r = 0; r < size; r++) {
		ones[r] = 1;
		even[r] = 2 * r;
		array[even[r]] = word(rank, r, 0);
	}
	MPI_Alltoallv(array, ones, even, MPI_INT, array + 1, ones, even, MPI_INT, MPI_COMM_WORLD);
	for (int r = 0; r < size; r++)
		CHECK(array[even[r]] == word(rank, r, 0) && array[even[r] + 1] == word(r, rank, 0));
}

/* In each form 32 all-gathers, 32 all-to-alls and 8 reduce-scatters. Then one more all-to-all. */
void scenario_parts(void)
{
	for (enum call_form form = 0; form < CALL_FORMS; form++)
		for (enum lengths lengths = 0; lengths < LENGTHS; lengths++)
			for (int in_place = 0; in_place < 2; in_place++) {
				for (int turn = 0; turn < 2 * SHAPES; turn++)
					move(form, lengths, turn / 2, turn % 2, in_place);
				reduce(form, lengths, in_place);
			}
	exchange_within_one_array();
}
