/*
 * `library SCENARIO`: one rank of a test of libsumwire's API, for test_library.py to run in a lab.
 * It exits with 0 if every check held. Scenarios that end in an error print its code and text.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/lab/library.h"

#define HANG_MS 60000
#define THREADS 4
#define IDLE_S 6

int rank, size;

void check(bool held, const char *what, const char *file, int line)
{
	if (held)
		return;
	fprintf(stderr, "rank %d, %s:%d: %s; last error: %s\n", rank, file, line, what,
		sumwire_last_error());
	_exit(1);
}

void tell(enum sumwire_result result)
{
	printf("%d %s: %s\n", rank, sumwire_result_name(result),
	       result ? sumwire_last_error() : "");
	fflush(stdout);
}

struct sumwire_comm *join(const char *name)
{
	const char *timeout_ms = getenv("TEST_TIMEOUT_MS");
	struct sumwire_options options = SUMWIRE_OPTIONS_INIT;
	struct sumwire_comm *comm;

	if (timeout_ms) {
		/* A short timeout is not to cover the other ranks' start. */
		OK(sumwire_open(&comm, "start", rank, size, NULL));
		sumwire_close(comm);
		options.timeout_ms = strtoul(timeout_ms, NULL, 10);
	}
	OK(sumwire_open(&comm, name, rank, size, timeout_ms ? &options : NULL));
	return comm;
}

struct sumwire_comm *join_with_all(const char *name)
{
	struct sumwire_comm *comm = join(name);

	sumwire_close(join("gate"));
	return comm;
}

static uint8_t byte_at(size_t at, int whose)
{
	return at % 251 + 7 * (size_t)(whose + 2);
}

uint8_t *bytes_of(size_t count, int whose)
{
	uint8_t *data = malloc(count + 1);

	CHECK(data != NULL);
	for (size_t at = 0; at < count; at++)
		data[at] = byte_at(at, whose);
	return data;
}

bool has_bytes_of(const uint8_t *data, size_t count, int whose)
{
	for (size_t at = 0; at < count; at++)
		if (data[at] != byte_at(at, whose))
			return false;
	return true;
}

/* Each rank has a bit of its own in every element, so one that is missing or doubled shows. */
static int32_t *filled(size_t count, int as_rank, int salt)
{
	int32_t *data = malloc(count * sizeof(*data) + 1);

	CHECK(data != NULL);
	for (size_t i = 0; i < count; i++)
		data[i] = (int32_t)(i % 100003 + salt + 1) << as_rank;
	return data;
}

static void check_and_free(int32_t *sum, size_t count, int ranks, int salt)
{
	for (size_t i = 0; i < count; i++)
		CHECK(sum[i] == (int32_t)(i % 100003 + salt + 1) * ((1 << ranks) - 1));
	free(sum);
}

static void sum_in_place(struct sumwire_comm *comm, size_t count, int as_rank, int ranks, int salt)
{
	int32_t *data = filled(count, as_rank, salt);

	OK(sumwire_allreduce(comm, data, data, count, SUMWIRE_I32, SUMWIRE_SUM));
	check_and_free(data, count, ranks, salt);
}

/* Into an odd address between two guard bytes. */
static void sum_apart(struct sumwire_comm *comm, size_t count)
{
	size_t bytes = count * sizeof(int32_t);
	int32_t *input = filled(count, rank, 0), *copy = filled(count, rank, 0);
	uint8_t *output = malloc(bytes + 2);

	output[0] = output[bytes + 1] = 0xa5;
	OK(sumwire_allreduce(comm, input, output + 1, count, SUMWIRE_I32, SUMWIRE_SUM));
	CHECK(output[0] == 0xa5 && output[bytes + 1] == 0xa5 && memcmp(input, copy, bytes) == 0);
	check_and_free(memcpy(copy, output + 1, bytes), count, size, 0);
	free(input);
	free(output);
}

static void shapes(void)
{
	static const size_t counts[] = {0, 1, 2, 11, 2207, 2208, 2209, 2224, 2225, 700001};
	struct sumwire_comm *comm = join("shapes");
	struct sumwire_stats stats;

	OK(sumwire_allreduce(comm, NULL, NULL, 0, SUMWIRE_F32, SUMWIRE_SUM));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		sum_in_place(comm, counts[i], rank, size, i);
		sum_apart(comm, counts[i]);
	}
	OK(sumwire_get_stats(comm, &stats, sizeof(stats)));
	CHECK(stats.tx_bytes > 2 * 4 * 700001 + 42 * stats.tx_frames);
	CHECK(stats.rx_bytes > 2 * 4 * 700001 + 42 * stats.rx_frames);
	printf("%d %s %u\n", rank, stats.transport, stats.mtu);
	sumwire_close(comm);
}

static void invalid(void)
{
	struct sumwire_comm *comm = join("invalid");
	struct sumwire_request *request;
	float data[4] = {0};
	const enum sumwire_result results[] = {
		sumwire_allreduce(comm, NULL, data, 1, SUMWIRE_F32, SUMWIRE_SUM),
		sumwire_allreduce(comm, data, NULL, 1, SUMWIRE_F32, SUMWIRE_SUM),
		sumwire_allreduce(comm, data, data + 1, 2, SUMWIRE_F32, SUMWIRE_SUM),
		sumwire_allreduce(comm, data + 1, data, 2, SUMWIRE_F32, SUMWIRE_SUM),
		sumwire_allreduce(comm, data, data, 1, SUMWIRE_U16 + 1, SUMWIRE_SUM),
		sumwire_allreduce(comm, data, data, 1, SUMWIRE_F32, -1),
		sumwire_allreduce(comm, data, data, SUMWIRE_COUNT_MAX + 1, SUMWIRE_E4M3,
				  SUMWIRE_SUM),
		sumwire_allreduce_start(comm, data, data + 1, 2, SUMWIRE_F32, SUMWIRE_SUM,
					&request),
		sumwire_barrier_start(comm, NULL),
	};

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		CHECK(results[i] == SUMWIRE_ERROR_INVALID);
	CHECK(request == NULL);
	OK(sumwire_allreduce(comm, data, data + 2, 2, SUMWIRE_F32, SUMWIRE_SUM));
	sum_in_place(comm, 5, rank, size, 0);
	sumwire_close(comm);
}

static bool readable(const struct sumwire_comm *comm, int timeout_ms)
{
	return poll(&(struct pollfd){sumwire_fd(comm), POLLIN, 0}, 1, timeout_ms) == 1;
}

/* While we sit in poll, nobody but the background thread can make progress. */
static void asynchronous(void)
{
	struct sumwire_comm *comm = join("async"), *gate = join("gate");
	struct sumwire_request *requests[5], *last;
	int32_t *data[ARRAY_SIZE(requests)];

	if (rank != 0)
		OK(sumwire_barrier(gate));
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		data[i] = filled(200000, rank, i);
		OK(sumwire_allreduce_start(comm, data[i], data[i], 200000, SUMWIRE_I32, SUMWIRE_SUM,
					   &requests[i]));
	}
	if (rank == 0) {
		CHECK(sumwire_test(requests[0]) == SUMWIRE_IN_PROGRESS && !readable(comm, 0));
		OK(sumwire_barrier(gate));
	}
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		CHECK(readable(comm, HANG_MS) && readable(comm, 0));
		OK(sumwire_test(requests[i]));
		check_and_free(data[i], 200000, size, i);
	}
	CHECK(!readable(comm, 0));
	OK(sumwire_barrier_start(comm, &last));
	OK(sumwire_wait(last));
	data[0] = filled(200000, rank, 9);
	OK(sumwire_allreduce_start(comm, data[0], data[0], 200000, SUMWIRE_I32, SUMWIRE_SUM,
				   &last));
	sumwire_close(comm);
	check_and_free(data[0], 200000, size, 9);
	sumwire_close(gate);
}

struct worker {
	pthread_t thread;
	int index;
	struct sumwire_comm *comm;
};

static void in_threads(void *(*function)(void *), struct sumwire_comm *comm)
{
	struct worker workers[THREADS];

	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){.index = i, .comm = comm};
		CHECK(pthread_create(&workers[i].thread, NULL, function, &workers[i]) == 0);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
}

static void *be_a_rank(void *argument)
{
	struct worker *worker = argument;

	OK(sumwire_open(&worker->comm, "threads", worker->index, THREADS, NULL));
	for (int salt = 0; salt < 20; salt++)
		sum_in_place(worker->comm, 1 + salt * 3000, worker->index, THREADS, salt);
	sumwire_close(worker->comm);
	return NULL;
}

static void ranks_in_threads(void)
{
	in_threads(be_a_rank, NULL);
}

/* Threads make their calls in any order, so all calls are alike. */
static void *share(void *argument)
{
	struct worker *worker = argument;
	struct sumwire_request *request;

	for (int i = 0; i < 100; i++) {
		int32_t *data = filled(3000, rank, 0);

		sum_in_place(worker->comm, 3000, rank, size, 0);
		OK(sumwire_allreduce_start(worker->comm, data, data, 3000, SUMWIRE_I32, SUMWIRE_SUM,
					   &request));
		OK(sumwire_wait(request));
		check_and_free(data, 3000, size, 0);
	}
	return NULL;
}

static void shared_by_threads(void)
{
	struct sumwire_comm *comm = join("shared");

	in_threads(share, comm);
	sumwire_close(comm);
}

static void *abort_soon(void *comm)
{
	poll(NULL, 0, 50);
	sumwire_abort(comm, "100% out of patience");
	return NULL;
}

/* The last rank makes no call until the others' have failed, so those are surely unfinished. */
static void aborted(void)
{
	struct sumwire_comm *comm = join("aborted"), *gate = join("gate");
	enum sumwire_result result;
	pthread_t thread = {0};

	if (rank == 0)
		CHECK(pthread_create(&thread, NULL, abort_soon, comm) == 0);
	if (rank == size - 1)
		OK(sumwire_barrier(gate));
	result = sumwire_barrier(comm);
	tell(result);
	CHECK(sumwire_barrier(comm) == result);
	if (rank != size - 1)
		OK(sumwire_barrier(gate));
	if (rank == 0)
		pthread_join(thread, NULL);
	sumwire_close(comm);
	sumwire_close(gate);
}

static void silent(void)
{
	struct sumwire_options options = SUMWIRE_OPTIONS_INIT;
	struct sumwire_comm *comm, *gate = join("gate");

	options.timeout_ms = 1500;
	OK(sumwire_open(&comm, "silent", rank, size, &options));
	if (rank != 2)
		tell(sumwire_barrier(comm));
	OK(sumwire_barrier(gate));
	sumwire_close(comm);
	sumwire_close(gate);
}

static void closes_early(void)
{
	struct sumwire_comm *comm = join_with_all("early");

	if (rank != 2)
		tell(sumwire_barrier(comm));
	sumwire_close(comm);
}

static void until_failure(struct sumwire_comm *comm)
{
	uint64_t deadline_ns = clock_now_ns() + HANG_MS * NS_PER_MS;
	enum sumwire_result result = SUMWIRE_OK;

	sum_in_place(comm, 100000, rank, size, 0);
	printf("%d running %d\n", rank, getpid());
	fflush(stdout);
	for (int call = 1; result == SUMWIRE_OK && clock_now_ns() < deadline_ns; call++) {
		int32_t *data = filled(100000, rank, call);

		result = sumwire_allreduce(comm, data, data, 100000, SUMWIRE_I32, SUMWIRE_SUM);
		if (result == SUMWIRE_OK)
			check_and_free(data, 100000, size, call);
		else
			free(data);
	}
	tell(result);
	sumwire_close(comm);
}

static void sleep_in_handler(int number UNUSED)
{
	sleep(IDLE_S);
}

/* SIGUSR1 holds it up wherever it is, which is nearly always inside the library. */
static void endless(void)
{
	const char *name = getenv("TEST_TREE");

	signal(SIGUSR1, sleep_in_handler);
	until_failure(join(name ? name : "endless"));
}

/* The child stays until its standard input ends, which may be long after its parent. */
static void forks(void)
{
	struct sumwire_comm *comm = join("forks"), *own;
	int ready[2];
	char byte;

	CHECK(pipe(ready) == 0);
	if (fork() == 0) {
		CHECK(sumwire_barrier(comm) == SUMWIRE_ERROR_INVALID && sumwire_fd(comm) == -1);
		sumwire_close(comm);
		OK(sumwire_open(&own, "child", 0, 1, NULL));
		sum_in_place(own, 10000, 0, 1, 0);
		sumwire_close(own);
		CHECK(write(ready[1], "", 1) == 1);
		poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, HANG_MS);
		_exit(0);
	}
	close(ready[1]);
	CHECK(read(ready[0], &byte, 1) == 1);
	until_failure(comm);
}

static long descriptors(bool surviving_exec)
{
	long count = 0;

	for (int fd = 0; fd < 256; fd++) {
		int flags = fcntl(fd, F_GETFD);

		count += flags >= 0 && !(surviving_exec && (flags & FD_CLOEXEC));
	}
	return count;
}

static struct rusage usage(int who)
{
	struct rusage used;

	CHECK(getrusage(who, &used) == 0);
	return used;
}

static long background_sleeps(void)
{
	return usage(RUSAGE_SELF).ru_nvcsw - usage(RUSAGE_THREAD).ru_nvcsw;
}

/* The bounds on waking grow with the time taken, so a loaded machine only loosens them. */
static void frugal(void)
{
	long all = descriptors(false), inheritable = descriptors(true), sleeps, resident_kb;
	struct sumwire_comm *comm = join("frugal");
	int32_t *large = filled(8 << 20, rank, 0);
	uint64_t start_ns = clock_now_ns();

	CHECK(descriptors(true) == inheritable);
	sleeps = background_sleeps();
	for (int i = 0; i < 3000; i++)
		OK(sumwire_barrier(comm));
	CHECK(background_sleeps() - sleeps < 50 + (long)((clock_now_ns() - start_ns) / NS_PER_MS));

	resident_kb = usage(RUSAGE_SELF).ru_maxrss;
	OK(sumwire_allreduce(comm, large, large, 8 << 20, SUMWIRE_I32, SUMWIRE_SUM));
	CHECK(usage(RUSAGE_SELF).ru_maxrss - resident_kb < 12 << 10);
	check_and_free(large, 8 << 20, size, 0);
	sumwire_close(comm);
	CHECK(descriptors(false) == all);
}

/* Longer than a lease. */
static void idle(void)
{
	struct sumwire_comm *comm = join("idle");
	long sleeps = background_sleeps();

	sleep(IDLE_S);
	CHECK(background_sleeps() - sleeps < 30 * IDLE_S);
	sum_in_place(comm, 5, rank, size, 0);
	sumwire_close(comm);
}

static int variable(const char *name)
{
	const char *text = getenv(name);

	CHECK(text != NULL);
	return strtol(text, NULL, 10);
}

/* Opens TEST_COUNT communicators, or until one fails, and uses all that it has. */
static void many(void)
{
	static struct sumwire_comm *comms[1024];
	int wanted = MIN(variable("TEST_COUNT"), (int)ARRAY_SIZE(comms)), count = 0;
	enum sumwire_result result = SUMWIRE_OK;
	char name[32];

	while (count < wanted && result == SUMWIRE_OK) {
		snprintf(name, sizeof(name), "many%d", count);
		result = sumwire_open(&comms[count], name, rank, size, NULL);
		count += result == SUMWIRE_OK;
	}
	tell(result);
	for (int i = 0; i < count; i++)
		sum_in_place(comms[i], 5, rank, size, 0);
	for (int i = 0; i < count; i++)
		sumwire_close(comms[i]);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{"shapes", shapes},
		{"invalid", invalid},
		{"asynchronous", asynchronous},
		{"ranks-in-threads", ranks_in_threads},
		{"shared-by-threads", shared_by_threads},
		{"aborted", aborted},
		{"silent", silent},
		{"closes-early", closes_early},
		{"endless", endless},
		{"forks", forks},
		{"frugal", frugal},
		{"idle", idle},
		{"many", many},
		{"messages", messages},
		{"unmatched", unmatched},
		{"leaver", leaver},
		{"windows", windows},
		{"collectives", collectives},
		{"invalid-collectives", invalid_collectives},
		{"unequal-parts", unequal_parts},
	};

	rank = variable("RANK");
	size = variable("WORLD_SIZE");
	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(scenarios); i++)
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run();
			return 0;
		}
	return 2;
}
