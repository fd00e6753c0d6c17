/* Scenarios of remote memory. See library.c. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"
#include "tests/lab/library.h"

#define DATA_BYTES 300007
#define FLOATS 5000
#define ADDS 200
#define RANKS_MAX 8

static struct memory {
	uint64_t signal, counter, lock, guarded;
	_Atomic uint64_t finished;
	int32_t least;
	uint8_t bits;
	float sums[FLOATS], terms[FLOATS];
	uint8_t data[DATA_BYTES], stored[RANKS_MAX][DATA_BYTES];
} memory;

#define AT(field) offsetof(struct memory, field)

static void put_and_get(struct sumwire_comm *comm, struct sumwire_window *window)
{
	int next = (rank + 1) % size, previous = (rank + size - 1) % size;
	uint8_t *first = bytes_of(DATA_BYTES, -1), *second = bytes_of(DATA_BYTES, rank);
	uint64_t seen = 0;

	OK(sumwire_put(window, first, DATA_BYTES, next, AT(data)));
	OK(sumwire_fence(comm));
	OK(sumwire_put_signal(window, second, DATA_BYTES, next, AT(data), AT(signal),
			      SUMWIRE_SIGNAL_SET, 7));
	OK(sumwire_wait_signal(window, AT(signal), SUMWIRE_NE, 0, &seen));
	CHECK(seen == 7 && has_bytes_of(memory.data, DATA_BYTES, previous));
	OK(sumwire_flush(comm));
	OK(sumwire_get(window, first, DATA_BYTES, next, AT(data)));
	CHECK(has_bytes_of(first, DATA_BYTES, rank));
	free(first);
	free(second);
}

static void fetch_and_add(struct sumwire_comm *comm, struct sumwire_window *window)
{
	struct sumwire_request *requests[ADDS];
	uint64_t one = 1, tickets[ADDS];
	int32_t drawn[RANKS_MAX * ADDS] = {0};

	for (int i = 0; i < ADDS; i++)
		OK(sumwire_fetch_op_start(window, &one, &tickets[i], SUMWIRE_U64, SUMWIRE_SUM, 0,
					  AT(counter), &requests[i]));
	for (int i = 0; i < ADDS; i++) {
		OK(sumwire_wait(requests[i]));
		CHECK(tickets[i] < (uint64_t)size * ADDS);
		drawn[tickets[i]]++;
	}
	OK(sumwire_allreduce(comm, drawn, drawn, ARRAY_SIZE(drawn), SUMWIRE_I32, SUMWIRE_SUM));
	for (int i = 0; i < size * ADDS; i++)
		CHECK(drawn[i] == 1);
}

/* A get and a put under a lock add up only if the lock excludes, and the flush completes. */
static void add_under_a_lock(struct sumwire_comm *comm, struct sumwire_window *window)
{
	const uint64_t unlocked = 0, own = rank + 1;
	uint64_t holder, value;

	do
		OK(sumwire_compare_swap(window, &unlocked, &own, &holder, SUMWIRE_U64, 0,
					AT(lock)));
	while (holder != unlocked);
	OK(sumwire_get(window, &value, sizeof(value), size - 1, AT(guarded)));
	value += own;
	OK(sumwire_put(window, &value, sizeof(value), size - 1, AT(guarded)));
	OK(sumwire_flush(comm));
	OK(sumwire_swap(window, &unlocked, &holder, SUMWIRE_U64, 0, AT(lock)));
	CHECK(holder == own);
}

static void update(struct sumwire_comm *comm, struct sumwire_window *window)
{
	float halves[FLOATS];

	for (int i = 0; i < FLOATS; i++)
		halves[i] = 0.5F * (float)i;
	add_under_a_lock(comm, window);
	OK(sumwire_fetch_op(window, &(int32_t){-rank}, NULL, SUMWIRE_I32, SUMWIRE_MIN, 0,
			    AT(least)));
	OK(sumwire_fetch_op(window, &(uint8_t){1 << rank}, NULL, SUMWIRE_U8, SUMWIRE_BXOR, 0,
			    AT(bits)));
	OK(sumwire_accumulate(window, halves, FLOATS, SUMWIRE_F32, SUMWIRE_SUM, 0, AT(sums)));
	OK(sumwire_flush(comm));
	OK(sumwire_barrier(comm));
	CHECK(rank != size - 1 || memory.guarded == (uint64_t)size * (size + 1) / 2);
	CHECK(rank != 0 || (memory.least == 1 - size && memory.bits == (1 << size) - 1));
	for (int i = 0; rank == 0 && i < FLOATS; i++)
		CHECK(memory.sums[i] == halves[i] * (float)size);
}

/* A collective that only rank 0 has started is in the first tree's way meanwhile. */
static void multimem(struct sumwire_comm *comm, struct sumwire_window *window)
{
	uint8_t *own = bytes_of(DATA_BYTES, rank);
	float loaded[FLOATS], reduced[FLOATS];
	struct sumwire_request *barrier;

	for (int i = 0; i < FLOATS; i++)
		memory.terms[i] = (float)(rank % 2 ? 1e7 : 1) / (float)(i + rank + 3);
	OK(sumwire_allreduce(comm, memory.terms, reduced, FLOATS, SUMWIRE_F32, SUMWIRE_SUM));
	if (rank == 0)
		OK(sumwire_barrier_start(comm, &barrier));
	OK(sumwire_multistore(window, own, DATA_BYTES, AT(stored) + (size_t)rank * DATA_BYTES));
	OK(sumwire_loadreduce(window, loaded, FLOATS, SUMWIRE_F32, SUMWIRE_SUM, AT(terms)));
	CHECK(memcmp((uint8_t *)loaded, (uint8_t *)reduced, sizeof(loaded)) == 0);
	OK(rank == 0 ? sumwire_wait(barrier) : sumwire_barrier(comm));
	for (int other = 0; other < size; other++)
		CHECK(has_bytes_of(memory.stored[other], DATA_BYTES, other));
	free(own);
}

/* Rank 0 stays out of the library until all others have used its window. */
static void the_target_takes_no_part(struct sumwire_window *window)
{
	uint64_t total;

	while (rank == 0 && memory.finished < (uint64_t)size - 1)
		usleep(1000);
	if (rank == 0)
		return;
	OK(sumwire_loadreduce(window, &total, 1, SUMWIRE_U64, SUMWIRE_SUM, AT(counter)));
	CHECK(total == (uint64_t)size * ADDS);
	OK(sumwire_fetch_op(window, &(uint64_t){1}, NULL, SUMWIRE_U64, SUMWIRE_SUM, 0,
			    AT(finished)));
}

/* Rank r has 8 r bytes. Closing frees this window. */
static void bad_arguments(struct sumwire_comm *comm)
{
	static uint64_t words[RANKS_MAX];
	struct sumwire_window *window;
	uint64_t word = 0;

	REFUSED(sumwire_window_create(comm, (char *)words + 1, 8, &window), "not aligned");
	OK(sumwire_window_create(comm, rank ? words : NULL, rank * sizeof(word), &window));
	REFUSED(sumwire_put(window, &word, 1, 0, 0), "window of rank 0, which has 0");
	REFUSED(sumwire_multistore(window, &word, 8, 0), "window of rank 0, which has 0");
	REFUSED(sumwire_get(window, &word, 8, size, 0), "is not from 0 to");
	REFUSED(sumwire_get(NULL, &word, 8, 0, 0), "the window is NULL");
	if (size == 1)
		return;
	REFUSED(sumwire_get(window, &word, 8, 1, UINT64_MAX), "do not lie within");
	REFUSED(sumwire_put_signal(window, &word, 8, 1, 0, 8, SUMWIRE_SIGNAL_ADD, 1),
		"at offset 8");
	REFUSED(sumwire_swap(window, &word, NULL, SUMWIRE_U32, 1, 2), "no multiple");
	REFUSED(sumwire_fetch_op(window, &word, NULL, SUMWIRE_F32, SUMWIRE_BOR, 1, 0), "bor");
	REFUSED(sumwire_accumulate(window, &word, 1, SUMWIRE_F32, SUMWIRE_AVG, 1, 0), "average");
	if (rank == 2)
		REFUSED(sumwire_put(window, (char *)words + 1, 8, rank, 0), "overlap in part");
	OK(sumwire_get(window, &word, 8, 1, 0));
	OK(sumwire_barrier(comm));
}

void windows(void)
{
	struct sumwire_comm *comm = join("windows");
	struct sumwire_window *window;

	OK(sumwire_window_create(comm, &memory, sizeof(memory), &window));
	put_and_get(comm, window);
	fetch_and_add(comm, window);
	update(comm, window);
	multimem(comm, window);
	the_target_takes_no_part(window);
	OK(sumwire_window_free(window));
	bad_arguments(comm);
	sumwire_close(comm);
}
