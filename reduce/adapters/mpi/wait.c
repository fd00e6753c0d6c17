/* The Wait and Test calls. They move the offloaded requests on, and leave the rest to MPI. */
#include <sched.h>

#include "reduce/adapters/mpi/failure.h"
#include "reduce/adapters/mpi/requests.h"

struct survey {
	bool running; /* some request of ours is */
	int error;    /* of the one that failed, which is then complete */
	int index;
	MPI_Comm comm;
};

/* Tells MPI of those that are done, up to the first that has failed. */
static struct survey survey(int count, MPI_Request handles[], bool blocking)
{
	struct survey seen = {0};

	for (int i = 0; handles && requests_are_active() && i < count; i++) {
		enum request_state state = request_advance(handles[i], blocking);

		if (state == REQUEST_FAILED) {
			struct request_failure failure = request_take_failure(&handles[i]);

			return (struct survey){
				.error = failure.error, .index = i, .comm = failure.comm};
		}
		seen.running |= state == REQUEST_RUNS;
	}
	return seen;
}

static int fail_one(struct survey seen, int *index, int *flag)
{
	if (index)
		*index = seen.index;
	if (flag)
		*flag = true;
	return failure_raise(seen.comm, seen.error);
}

static int fail_all(struct survey seen, int count, MPI_Status statuses[])
{
	for (int i = 0; statuses != MPI_STATUSES_IGNORE && i < count; i++)
		statuses[i].MPI_ERROR = i == seen.index ? seen.error : MPI_ERR_PENDING;
	failure_raise(seen.comm, seen.error);
	return statuses == MPI_STATUSES_IGNORE ? seen.error : MPI_ERR_IN_STATUS;
}

static int fail_some(struct survey seen, int *outcount, int indices[], MPI_Status statuses[])
{
	*outcount = 1;
	indices[0] = seen.index;
	seen.index = 0;
	return fail_all(seen, 1, statuses);
}

EXPORTED int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
	struct survey seen = survey(1, request, true);

	return seen.error ? fail_one(seen, NULL, NULL) : PMPI_Wait(request, status);
}

EXPORTED int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
	struct survey seen = survey(1, request, false);

	return seen.error ? fail_one(seen, NULL, flag) : PMPI_Test(request, flag, status);
}

EXPORTED int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
	struct survey seen = survey(count, requests, true);

	return seen.error ? fail_all(seen, count, statuses)
			  : PMPI_Waitall(count, requests, statuses);
}

EXPORTED int MPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
	struct survey seen = survey(count, requests, false);

	if (!seen.error)
		return PMPI_Testall(count, requests, flag, statuses);
	*flag = count == 1;
	return fail_all(seen, count, statuses);
}

EXPORTED int MPI_Testany(int count, MPI_Request requests[], int *index, int *flag,
			 MPI_Status *status)
{
	struct survey seen = survey(count, requests, false);

	return seen.error ? fail_one(seen, index, flag)
			  : PMPI_Testany(count, requests, index, flag, status);
}

EXPORTED int MPI_Testsome(int incount, MPI_Request requests[], int *outcount, int indices[],
			  MPI_Status statuses[])
{
	struct survey seen = survey(incount, requests, false);

	return seen.error ? fail_some(seen, outcount, indices, statuses)
			  : PMPI_Testsome(incount, requests, outcount, indices, statuses);
}

EXPORTED int MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
	struct survey seen;

	for (int done; (seen = survey(count, requests, false)).running; sched_yield()) {
		int result = PMPI_Testany(count, requests, index, &done, status);

		if (result != MPI_SUCCESS || done)
			return result;
	}
	return seen.error ? fail_one(seen, index, NULL)
			  : PMPI_Waitany(count, requests, index, status);
}

EXPORTED int MPI_Waitsome(int incount, MPI_Request requests[], int *outcount, int indices[],
			  MPI_Status statuses[])
{
	struct survey seen;

	for (; (seen = survey(incount, requests, false)).running; sched_yield()) {
		int result = PMPI_Testsome(incount, requests, outcount, indices, statuses);

		if (result != MPI_SUCCESS || *outcount != 0)
			return result;
	}
	return seen.error ? fail_some(seen, outcount, indices, statuses)
			  : PMPI_Waitsome(incount, requests, outcount, indices, statuses);
}

/* It frees nothing, so a failure is left for the call that does. */
EXPORTED int MPI_Request_get_status(MPI_Request handle, int *flag, MPI_Status *status)
{
	if (!requests_are_active() || request_advance(handle, false) != REQUEST_FAILED)
		return PMPI_Request_get_status(handle, flag, status);
	*flag = true;
	return status == MPI_STATUS_IGNORE ? MPI_SUCCESS : request_fill_status(status);
}
