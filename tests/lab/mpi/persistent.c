/* Persistent collectives. */
#include "tests/lab/mpi/forms.h"

#define SUMS 3
#define TOO_MANY 66

static MPI_Request sum_in_place(int *value, MPI_Comm comm)
{
	MPI_Request request;

	PERSISTENT_CALL(Allreduce_init)
	(MPI_IN_PLACE, value, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
	return request;
}

/* It is not complete before the last rank has started, and starting does not wait for that. */
static void check_early_start(MPI_Request *request, int *value)
{
	int done = false, token = 0;

	*value = 1;
	if (rank == 1)
		MPI_Recv(&token, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Start(request);
	if (rank == 0) {
		MPI_Test(request, &done, MPI_STATUS_IGNORE);
		CHECK(!done);
		MPI_Send(&token, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
	}
	while (!done)
		MPI_Test(request, &done, MPI_STATUS_IGNORE);
	CHECK(*value == size);
}

/*
 * 16 starts of sums that look alike, in an order that differs between ranks, beside a persistent
 * send and receive. They outlive their communicator.
 */
static void start_in_any_order(void)
{
	MPI_Request sums[SUMS], all[SUMS + 2];
	int values[SUMS], from, index;
	MPI_Comm comm;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	for (int i = 0; i < SUMS; i++)
		all[(i + rank) % SUMS] = sums[i] = sum_in_place(&values[i], comm);
	MPI_Comm_free(&comm);
	MPI_Recv_init(&from, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &all[SUMS]);
	MPI_Send_init(&rank, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
		      &all[SUMS + 1]);
	for (int turn = 0; turn < 5; turn++) {
		for (int i = 0; i < SUMS; i++)
			values[i] = 100 * i + turn;
		from = -1;
		MPI_Startall(ARRAY_SIZE(all), all);
		for (size_t i = 0; turn % 2 && i < ARRAY_SIZE(all); i++)
			MPI_Waitany(ARRAY_SIZE(all), all, &index, MPI_STATUS_IGNORE);
		if (turn % 2 == 0)
			MPI_Waitall(ARRAY_SIZE(all), all, (MPI_Status[SUMS + 2]){0});
		for (int i = 0; i < SUMS; i++)
			CHECK(values[i] == size * (100 * i + turn));
		CHECK(from == (rank + 1) % size);
	}
	MPI_Waitany(ARRAY_SIZE(all), all, &index, MPI_STATUS_IGNORE);
	CHECK(index == MPI_UNDEFINED);
	check_early_start(&sums[0], &values[0]);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		MPI_Request_free(&all[i]);
}

/* 100 more, with a request each. Rank 0 frees each one late, and nobody frees the last. */
void scenario_persistent(void)
{
	MPI_Request late = MPI_REQUEST_NULL;
	static int value;

	start_in_any_order();
	for (int turn = 0; turn < 100; turn++) {
		MPI_Request request = sum_in_place(&value, MPI_COMM_WORLD);

		value = turn;
		MPI_Start(&request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		CHECK(value == turn * size);
		if (late != MPI_REQUEST_NULL)
			MPI_Request_free(&late);
		late = request;
		if (rank > 0 && turn < 99)
			MPI_Request_free(&late);
	}
}

void scenario_many_persistent(void)
{
	MPI_Request requests[TOO_MANY];
	int values[TOO_MANY];

	for (int i = 0; i < TOO_MANY; i++) {
		values[i] = i;
		requests[i] = sum_in_place(&values[i], MPI_COMM_WORLD);
	}
	MPI_Startall(TOO_MANY, requests);
	for (int i = 0; i < TOO_MANY; i++) {
		MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
		MPI_Request_free(&requests[i]);
		CHECK(values[i] == i * size);
	}
}

/* Rank 0 prints the failure of a request whose length differs between ranks. */
void scenario_persistent_mismatch(void)
{
	char text[MPI_MAX_ERROR_STRING];
	int data[2] = {0}, length;
	MPI_Request request;
	MPI_Comm comm;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	PERSISTENT_CALL(Allreduce_init)
	(MPI_IN_PLACE, data, 1 + (rank == 1), MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
	for (int turn = 0; turn < 2; turn++) {
		MPI_Start(&request);
		CHECK(MPI_Request_free(&request) == MPI_ERR_REQUEST);
		MPI_Error_string(MPI_Wait(&request, MPI_STATUS_IGNORE), text, &length);
		if (rank == 0)
			puts(text);
	}
	CHECK(MPI_Request_free(&request) == MPI_SUCCESS);
	/* Neither the communicator nor a later request shares the failure. */
	check_sum(comm);
	data[0] = 1;
	request = sum_in_place(data, comm);
	finish(PERSISTENT, &request);
	CHECK(data[0] == size);
	MPI_Comm_free(&comm);
}
