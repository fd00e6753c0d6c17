/* Scenarios of sends and receives. See library.c. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"
#include "tests/lab/library.h"

#define MANY 1000 /* more than a receiver keeps of messages that it has not asked for */
#define MANY_BYTES 1000
#define LARGE_BYTES 1000003

static int next(void)
{
	return (rank + 1) % size;
}

static int previous(void)
{
	return (rank + size - 1) % size;
}

/* Around the edges of a packet at MTU 9000, all at once, and beside a collective. */
static void sizes_beside_a_collective(struct sumwire_comm *comm)
{
	static const size_t sizes[] = {0, 1, LARGE_BYTES, 8872, 8873, 8896, 8897, 2 * (size_t)8896};
	struct sumwire_request *sends[ARRAY_SIZE(sizes)], *sum;
	uint8_t *sent[ARRAY_SIZE(sizes)], *received = malloc(LARGE_BYTES);
	struct sumwire_status status;
	int32_t one = 1;

	OK(sumwire_allreduce_start(comm, &one, &one, 1, SUMWIRE_I32, SUMWIRE_SUM, &sum));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		sent[i] = bytes_of(sizes[i], rank);
		OK(sumwire_send_start(comm, sent[i], sizes[i], next(), (int64_t)i, &sends[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		OK(sumwire_receive(comm, received, LARGE_BYTES, previous(), SUMWIRE_ANY_TAG,
				   &status));
		CHECK(status.source == previous() && status.tag == (int64_t)i);
		CHECK(status.bytes == sizes[i] && has_bytes_of(received, sizes[i], previous()));
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		OK(sumwire_wait(sends[i]));
		free(sent[i]);
	}
	OK(sumwire_wait(sum));
	CHECK(one == size);
	free(received);
}

static void tags_pick_the_message(struct sumwire_comm *comm)
{
	const int64_t tags[] = {-5, INT64_MAX, 3};
	int64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		OK(sumwire_send(comm, &tags[i], sizeof(*tags), next(), tags[i]));
	OK(sumwire_receive(comm, &value, sizeof(value), previous(), 3, NULL));
	CHECK(value == 3);
	OK(sumwire_receive(comm, &value, sizeof(value), previous(), SUMWIRE_ANY_TAG, NULL));
	CHECK(value == INT64_MAX);
	OK(sumwire_receive(comm, &value, sizeof(value), previous(), -5, NULL));
	CHECK(value == -5);
}

/* All, rank 0 too, send to rank 0 before it receives any. */
static void many_from_any_source(struct sumwire_comm *comm)
{
	int(*numbers)[MANY_BYTES / sizeof(int)] = calloc(MANY, MANY_BYTES);
	int *counts = calloc(size, sizeof(*counts)), received[MANY_BYTES / sizeof(int)];
	struct sumwire_request *request;
	struct sumwire_status status;
	int collected = 0;

	for (int i = 0; i < MANY; i++) {
		numbers[i][0] = i;
		OK(sumwire_send_start(comm, numbers[i], MANY_BYTES, 0, 9, &request));
	}
	OK(sumwire_barrier(comm));
	for (int i = 0; rank == 0 && i < MANY * size; i++) {
		OK(sumwire_receive(comm, received, MANY_BYTES, SUMWIRE_ANY_SOURCE, 9, &status));
		CHECK(received[0] == counts[status.source]++);
	}
	for (; (request = sumwire_wait_any(comm)); collected++)
		OK(sumwire_wait(request));
	CHECK(collected == MANY);
	free(numbers);
	free(counts);
}

static void *wait_for_any(void *comm)
{
	return sumwire_wait_any(comm);
}

static void a_cancelled_receive_takes_nothing(struct sumwire_comm *comm)
{
	struct sumwire_request *request;
	int first = 0, second = 0, value = 42;
	pthread_t thread;
	void *found;

	OK(sumwire_receive_start(comm, &first, sizeof(first), rank, 1, NULL, &request));
	CHECK(pthread_create(&thread, NULL, wait_for_any, comm) == 0);
	usleep(10000);
	OK(sumwire_cancel(request));
	CHECK(pthread_join(thread, &found) == 0 && !found);
	OK(sumwire_receive_start(comm, &second, sizeof(second), rank, 1, NULL, &request));
	OK(sumwire_send(comm, &value, sizeof(value), rank, 1));
	CHECK(sumwire_cancel(request) == SUMWIRE_IN_PROGRESS);
	OK(sumwire_wait(request));
	CHECK(first == 0 && second == value);
}

void messages(void)
{
	struct sumwire_comm *comm = join("messages");
	struct sumwire_request *left;
	int value = rank;

	REFUSED(sumwire_send(comm, &value, 4, size, 0), "is not from 0 to");
	REFUSED(sumwire_send(comm, NULL, 4, 0, 0), "send: the buffer is NULL");
	REFUSED(sumwire_send(comm, &value, 4, 0, SUMWIRE_ANY_TAG), "only for a receive");
	REFUSED(sumwire_receive(comm, &value, UINT64_MAX, 0, 0, NULL), "limit of 2^56");
	sizes_beside_a_collective(comm);
	tags_pick_the_message(comm);
	many_from_any_source(comm);
	a_cancelled_receive_takes_nothing(comm);
	/* Closing cancels a receive that is left, and delivers a send. */
	OK(sumwire_receive_start(comm, NULL, 0, SUMWIRE_ANY_SOURCE, 77, NULL, &left));
	if (rank == 0)
		OK(sumwire_send(comm, &(int){5}, sizeof(int), 1, 0));
	if (rank == 1)
		OK(sumwire_receive(comm, &value, sizeof(value), 0, 0, NULL));
	CHECK(rank != 1 || value == 5);
	sumwire_close(comm);
}

/* Rank 1 does as TEST_SENDER says, and rank 0 tells what comes of its receive. */
void unmatched(void)
{
	const char *sender = getenv("TEST_SENDER") ?: "closes";
	struct sumwire_comm *comm = join_with_all("unmatched");
	char data[28] = {0};

	if (rank == 0) {
		OK(sumwire_set_timeout(comm, strcmp(sender, "waits") == 0 ? 200 : 30000));
		tell(sumwire_receive(comm, data, 20, 1, 3, NULL));
	} else if (strcmp(sender, "sends-more") == 0) {
		OK(sumwire_send(comm, data, sizeof(data), 0, 3));
	}
	if (rank == 1 && strcmp(sender, "closes") != 0)
		tell(sumwire_barrier(comm));
	sumwire_close(comm);
}

/* Rank 1 closes with a window and a send that nothing matches. The others go on without it. */
void leaver(void)
{
	struct sumwire_comm *comm = join("leaver");
	uint8_t *large = bytes_of(LARGE_BYTES, rank);
	struct sumwire_request *request;
	struct sumwire_window *window;
	uint64_t word = 0;

	OK(sumwire_window_create(comm, &word, sizeof(word), &window));
	if (rank == 1) {
		OK(sumwire_send_start(comm, large, LARGE_BYTES, 0, 5, &request));
	} else if (rank == 0) {
		CHECK(sumwire_send(comm, large, LARGE_BYTES, 1, 0) == SUMWIRE_ERROR_PEER);
		OK(sumwire_receive(comm, large, LARGE_BYTES, 1, 5, NULL));
		CHECK(has_bytes_of(large, LARGE_BYTES, 1));
		OK(sumwire_receive(comm, NULL, 0, 2, 0, NULL));
		CHECK(sumwire_receive(comm, NULL, 0, SUMWIRE_ANY_SOURCE, 0, NULL) ==
		      SUMWIRE_ERROR_PEER);
		tell(sumwire_barrier(comm));
	} else {
		CHECK(sumwire_receive(comm, NULL, 0, 1, 0, NULL) == SUMWIRE_ERROR_PEER);
		CHECK(sumwire_multistore(window, &word, sizeof(word), 0) == SUMWIRE_ERROR_PEER);
		tell(sumwire_get(window, large, sizeof(word), 1, 0));
		OK(sumwire_get(window, large, sizeof(word), 0, 0));
		OK(sumwire_send(comm, NULL, 0, 0, 0));
	}
	sumwire_close(comm);
	free(large);
}
