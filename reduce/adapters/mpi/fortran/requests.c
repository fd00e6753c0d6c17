/* The calls that start, complete or free a request. */
#include <stdlib.h>

#include "reduce/adapters/mpi/fortran/binding.h"

#define STATUS_INTEGERS (sizeof(MPI_Status) / sizeof(MPI_Fint))

/* A call's requests and statuses, in both languages. */
struct arguments {
	int request_count, status_count;
	MPI_Fint *fortran_requests, *fortran_statuses;
	MPI_Request *requests;
	MPI_Status *statuses;
};

/* Statuses are converted both ways, so that what MPI leaves alone stays as it was. */
static struct arguments convert(int request_count, MPI_Fint *requests, int status_count,
				MPI_Fint *statuses)
{
	bool ignored = statuses == FORTRAN_STATUS_IGNORE || statuses == FORTRAN_STATUSES_IGNORE;
	struct arguments c = {
		MAX(request_count, 0), ignored ? 0 : MAX(status_count, 0), requests, statuses, NULL,
		MPI_STATUSES_IGNORE};

	c.requests = process_or_abort(calloc(c.request_count + 1, sizeof(MPI_Request)));
	if (c.status_count)
		c.statuses = process_or_abort(calloc(c.status_count, sizeof(MPI_Status)));
	for (int i = 0; i < c.request_count; i++)
		c.requests[i] = PMPI_Request_f2c(requests[i]);
	for (int i = 0; i < c.status_count; i++)
		PMPI_Status_f2c(&statuses[i * STATUS_INTEGERS], &c.statuses[i]);
	return c;
}

/* A request that failed is freed too. */
static void convert_back(int result, struct arguments c, MPI_Fint *ierror)
{
	for (int i = 0; i < c.request_count; i++)
		if (c.requests[i] == MPI_REQUEST_NULL)
			c.fortran_requests[i] = PMPI_Request_c2f(MPI_REQUEST_NULL);
	for (int i = 0; i < c.status_count; i++)
		PMPI_Status_c2f(&c.statuses[i], &c.fortran_statuses[i * STATUS_INTEGERS]);
	free(c.requests);
	if (c.status_count)
		free(c.statuses);
	fortran_return(result, ierror);
}

/* Both a count and an index may be MPI_UNDEFINED. */
static void count_from_one(int count, MPI_Fint *indices)
{
	for (int i = 0; count != MPI_UNDEFINED && i < count; i++)
		if (indices[i] != MPI_UNDEFINED)
			indices[i]++;
}

static void fortran_startall(const MPI_Fint *count, MPI_Fint *requests, MPI_Fint *ierror)
{
	struct arguments c = convert(*count, requests, 0, NULL);
	int result = MPI_Startall(*count, c.requests);

	/* Open MPI may replace the request of a buffered send. */
	for (int i = 0; result == MPI_SUCCESS && i < *count; i++)
		requests[i] = PMPI_Request_c2f(c.requests[i]);
	convert_back(result, c, ierror);
}
FORTRAN_EXPORT(startall, STARTALL);

static void fortran_start(MPI_Fint *request, MPI_Fint *ierror)
{
	fortran_startall(&(MPI_Fint){1}, request, ierror);
}
FORTRAN_EXPORT(start, START);

static void fortran_request_free(MPI_Fint *request, MPI_Fint *ierror)
{
	struct arguments c = convert(1, request, 0, NULL);

	convert_back(MPI_Request_free(c.requests), c, ierror);
}
FORTRAN_EXPORT(request_free, REQUEST_FREE);

static void fortran_wait(MPI_Fint *request, MPI_Fint *status, MPI_Fint *ierror)
{
	struct arguments c = convert(1, request, 1, status);

	convert_back(MPI_Wait(c.requests, c.statuses), c, ierror);
}
FORTRAN_EXPORT(wait, WAIT);

static void fortran_test(MPI_Fint *request, MPI_Fint *flag, MPI_Fint *status, MPI_Fint *ierror)
{
	struct arguments c = convert(1, request, 1, status);

	convert_back(MPI_Test(c.requests, flag, c.statuses), c, ierror);
}
FORTRAN_EXPORT(test, TEST);

static void fortran_request_get_status(const MPI_Fint *request, MPI_Fint *flag, MPI_Fint *status,
				       MPI_Fint *ierror)
{
	MPI_Fint kept = *request;
	struct arguments c = convert(1, &kept, 1, status);

	convert_back(MPI_Request_get_status(c.requests[0], flag, c.statuses), c, ierror);
}
FORTRAN_EXPORT(request_get_status, REQUEST_GET_STATUS);

static void fortran_waitall(const MPI_Fint *count, MPI_Fint *requests, MPI_Fint *statuses,
			    MPI_Fint *ierror)
{
	struct arguments c = convert(*count, requests, *count, statuses);

	convert_back(MPI_Waitall(*count, c.requests, c.statuses), c, ierror);
}
FORTRAN_EXPORT(waitall, WAITALL);

static void fortran_testall(const MPI_Fint *count, MPI_Fint *requests, MPI_Fint *flag,
			    MPI_Fint *statuses, MPI_Fint *ierror)
{
	struct arguments c = convert(*count, requests, *count, statuses);

	convert_back(MPI_Testall(*count, c.requests, flag, c.statuses), c, ierror);
}
FORTRAN_EXPORT(testall, TESTALL);

static void fortran_waitany(const MPI_Fint *count, MPI_Fint *requests, MPI_Fint *index,
			    MPI_Fint *status, MPI_Fint *ierror)
{
	struct arguments c = convert(*count, requests, 1, status);

	*index = MPI_UNDEFINED;
	convert_back(MPI_Waitany(*count, c.requests, index, c.statuses), c, ierror);
	count_from_one(1, index);
}
FORTRAN_EXPORT(waitany, WAITANY);

static void fortran_testany(const MPI_Fint *count, MPI_Fint *requests, MPI_Fint *index,
			    MPI_Fint *flag, MPI_Fint *status, MPI_Fint *ierror)
{
	struct arguments c = convert(*count, requests, 1, status);

	*index = MPI_UNDEFINED;
	convert_back(MPI_Testany(*count, c.requests, index, flag, c.statuses), c, ierror);
	count_from_one(1, index);
}
FORTRAN_EXPORT(testany, TESTANY);

static void complete_some(__typeof__(MPI_Waitsome) *call, const MPI_Fint *count, MPI_Fint *requests,
			  MPI_Fint *outcount, MPI_Fint *indices, MPI_Fint *statuses,
			  MPI_Fint *ierror)
{
	struct arguments c = convert(*count, requests, *count, statuses);

	*outcount = MPI_UNDEFINED;
	convert_back(call(*count, c.requests, outcount, indices, c.statuses), c, ierror);
	count_from_one(*outcount, indices);
}

static void fortran_waitsome(const MPI_Fint *count, MPI_Fint *requests, MPI_Fint *outcount,
			     MPI_Fint *indices, MPI_Fint *statuses, MPI_Fint *ierror)
{
	complete_some(MPI_Waitsome, count, requests, outcount, indices, statuses, ierror);
}
FORTRAN_EXPORT(waitsome, WAITSOME);

static void fortran_testsome(const MPI_Fint *count, MPI_Fint *requests, MPI_Fint *outcount,
			     MPI_Fint *indices, MPI_Fint *statuses, MPI_Fint *ierror)
{
	complete_some(MPI_Testsome, count, requests, outcount, indices, statuses, ierror);
}
FORTRAN_EXPORT(testsome, TESTSOME);
