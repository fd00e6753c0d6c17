/* MPI_Iallreduce, progress and failures. Where the adapter is wrong, several of these hang. */
#include <pthread.h>

#include "tests/lab/mpi/ranks.h"

#define COUNT 20000
#define MIXED 5
#define LONG_BYTES (4 << 20)
#define THREADS 3

enum form {
	WAIT,
	TEST,
	STATUS,
	WAITALL,
	TESTALL,
	WAITANY,
	TESTANY,
	WAITSOME,
	TESTSOME,
	FORMS
};

static int complete_some(enum form form, int count, MPI_Request *requests, MPI_Status *statuses)
{
	int flag = false, at = 0, indices[MIXED], result;

	while (requests[at] == MPI_REQUEST_NULL)
		at++;
	switch (form) {
	case WAIT:
		return MPI_Wait(&requests[at], statuses);
	case TEST:
		return MPI_Test(&requests[at], &flag, statuses);
	case STATUS:
		result = MPI_Request_get_status(requests[at], &flag, statuses);
		return flag ? MPI_Wait(&requests[at], statuses) : result;
	case WAITALL:
		return MPI_Waitall(count, requests, statuses);
	case TESTALL:
		return MPI_Testall(count, requests, &flag, statuses);
	case WAITANY:
		return MPI_Waitany(count, requests, &at, statuses);
	case TESTANY:
		return MPI_Testany(count, requests, &at, &flag, statuses);
	case WAITSOME:
		return MPI_Waitsome(count, requests, &at, indices, statuses);
	default:
		return MPI_Testsome(count, requests, &at, indices, statuses);
	}
}

/* Returns the first error, also one that is in a status. */
static int complete(enum form form, int count, MPI_Request *requests)
{
	MPI_Status statuses[MIXED] = {0};

	for (int i = 0; i < count; i++)
		while (requests[i] != MPI_REQUEST_NULL) {
			int result = complete_some(form, count, requests, statuses);

			if (result != MPI_SUCCESS)
				return result == MPI_ERR_IN_STATUS ? statuses[0].MPI_ERROR : result;
		}
	return MPI_SUCCESS;
}

/* Two offloaded requests for each form, among a send, a receive and one that is MPI's. */
void scenario_requests(void)
{
	static double own[COUNT], sums[COUNT], expected[COUNT];
	MPI_Comm comm = MPI_COMM_WORLD;

	for (int form = 0; form < FORMS; form++) {
		int most = rank + form, bits = 1 << rank, from = -1;
		MPI_Request requests[MIXED];

		for (int i = 0; i < COUNT; i++)
			own[i] = i * form + rank;
		MPI_Irecv(&from, 1, MPI_INT, (rank + 1) % size, 0, comm, &requests[0]);
		MPI_Iallreduce(own, sums, COUNT, MPI_DOUBLE, MPI_SUM, comm, &requests[3]);
		MPI_Iscan(MPI_IN_PLACE, &bits, 1, MPI_INT, MPI_BOR, comm, &requests[2]);
		MPI_Iallreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, comm, &requests[1]);
		MPI_Isend(&rank, 1, MPI_INT, (rank + size - 1) % size, 0, comm, &requests[4]);
		CHECK(complete(form, MIXED, requests) == MPI_SUCCESS);
		CHECK(from == (rank + 1) % size && most == size - 1 + form &&
		      bits == (2 << rank) - 1);
		PMPI_Allreduce(own, expected, COUNT, MPI_DOUBLE, MPI_SUM, comm);
		for (int i = 0; i < COUNT; i++)
			CHECK(sums[i] == expected[i]);
	}
}

/*
 * The first calls on two equal communicators, in an order that differs between ranks. The others
 * start only after rank 0 has returned from its calls, and finish while it sits in a receive.
 */
void scenario_early(void)
{
	int values[] = {1, 100}, token = 0;
	MPI_Request requests[2];
	MPI_Comm comms[2];

	for (int i = 0; i < 2; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	if (rank > 0)
		MPI_Recv(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int turn = 0, i = rank % 2; turn < 2; turn++, i = !i)
		MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, comms[i],
			       &requests[i]);
	for (int other = 1; rank == 0 && other < size; other++)
		MPI_Send(&token, 1, MPI_INT, other, 0, MPI_COMM_WORLD);
	MPI_Comm_free(&comms[1]);
	if (rank == 0)
		MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	if (rank == 1)
		MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
	MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
	CHECK(values[0] == size && values[1] == 100 * size);
	check_sum(comms[0]);
	MPI_Comm_free(&comms[0]);
}

/* 30 communicators at once, on each of which the first call is a non-blocking one. */
void scenario_many_nonblocking(void)
{
	MPI_Comm comms[30];

	for (size_t i = 0; i < ARRAY_SIZE(comms); i++) {
		MPI_Request request;
		int value = 1;

		if (i % 2)
			MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comms[i]);
		else
			MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
		MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comms[i], &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		CHECK(value == size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(comms); i++)
		MPI_Comm_free(&comms[i]);
}

/* Rank 1 comes to the barrier only after a send that rank 0 must push from inside it. */
void scenario_progress(void)
{
	static char message[LONG_BYTES];
	MPI_Request request = MPI_REQUEST_NULL;

	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		MPI_Isend(memset(message, 7, LONG_BYTES), LONG_BYTES, MPI_CHAR, 1, 0,
			  MPI_COMM_WORLD, &request);
	if (rank == 1)
		MPI_Recv(message, LONG_BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(rank > 1 || message[LONG_BYTES - 1] == 7);
}

static void *sum_repeatedly(void *comm)
{
	for (int turn = 0; turn < 20; turn++) {
		MPI_Request request;
		int value = turn;

		MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, *(MPI_Comm *)comm,
			       &request);
		check_sum(*(MPI_Comm *)comm);
		CHECK(complete(turn % FORMS, 1, &request) == MPI_SUCCESS && value == turn * size);
	}
	MPI_Comm_free(comm);
	return NULL;
}

void scenario_threads(void)
{
	pthread_t threads[THREADS];
	MPI_Comm comms[THREADS];

	for (int i = 0; i < THREADS; i++) {
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
		CHECK(pthread_create(&threads[i], NULL, sum_repeatedly, &comms[i]) == 0);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static MPI_Comm handled_comm;
static int handled_code;

static void handle(MPI_Comm *comm, int *code, ...)
{
	handled_comm = *comm;
	handled_code = *code;
}

static MPI_Comm handled_copy(void)
{
	MPI_Errhandler handler;
	MPI_Comm comm;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_create_errhandler(handle, &handler);
	MPI_Comm_set_errhandler(comm, handler);
	MPI_Errhandler_free(&handler);
	return comm;
}

static void check_handled(int code, MPI_Comm comm)
{
	char text[MPI_MAX_ERROR_STRING];
	int length;

	CHECK(code != MPI_SUCCESS && code == handled_code && comm == handled_comm);
	MPI_Error_string(code, text, &length);
	if (rank == 0)
		puts(text);
}

/* Rank 0 prints the text of a blocking call's failure, and then of a request's in each form. */
void scenario_mismatch(void)
{
	MPI_Request request;
	float data[2] = {0};
	MPI_Comm comm = handled_copy();

	check_handled(MPI_Allreduce(MPI_IN_PLACE, data, 1 + (rank == 1), MPI_FLOAT, MPI_SUM, comm),
		      comm);
	for (int form = 0; form < FORMS; form++) {
		CHECK(MPI_Iallreduce(MPI_IN_PLACE, data, 1, MPI_FLOAT, MPI_SUM, comm, &request) ==
		      MPI_SUCCESS);
		check_handled(complete(form, 1, &request), comm);
		CHECK(request == MPI_REQUEST_NULL);
	}
	MPI_Comm_free(&comm);
}

/* Rank 0 prints the failure of a broadcast for which rank 1 expects too much. */
void scenario_unequal(void)
{
	int data[2] = {0};
	MPI_Comm comm = handled_copy();

	check_handled(MPI_Bcast(data, 1 + (rank == 1), MPI_INT, 0, comm), comm);
	MPI_Comm_free(&comm);
}
