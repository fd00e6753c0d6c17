#include "reduce/adapters/mpi/requests.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "reduce/adapters/mpi/failure.h"

struct request {
	MPI_Request handle;
	struct operation *operation; /* NULL if the collective is MPI's */
	struct tally tally;          /* of one that is */
	bool is_persistent;
	bool is_active; /* MPI has not yet been told that it is complete */
	int error;
	int tag; /* of the message that completes a persistent one */
};

static struct {
	pthread_mutex_t lock;
	void *by_handle, *by_tag;
	int last_tag;
	atomic_uint count, active_count;
} requests = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int compare_handles(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return HANDLE_ORDER(a->handle, b->handle);
}

static int compare_tags(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return a->tag - b->tag;
}

static struct request *find(MPI_Request handle)
{
	if (requests.count == 0)
		return NULL;
	pthread_mutex_lock(&requests.lock);
	struct request **found =
		tfind(&(struct request){.handle = handle}, &requests.by_handle, compare_handles);
	struct request *request = found ? *found : NULL;
	pthread_mutex_unlock(&requests.lock);
	return request;
}

static struct request *create(struct request fields)
{
	struct request *request = process_or_abort(malloc(sizeof(*request)));

	*request = fields;
	return request;
}

static void list(struct request *request)
{
	pthread_mutex_lock(&requests.lock);
	process_or_abort(tsearch(request, &requests.by_handle, compare_handles));
	requests.count++;
	pthread_mutex_unlock(&requests.lock);
}

/* Before MPI frees the handle, which another thread may then get. */
static void destroy(struct request *request)
{
	pthread_mutex_lock(&requests.lock);
	tdelete(request, &requests.by_handle, compare_handles);
	if (request->tag)
		tdelete(request, &requests.by_tag, compare_tags);
	requests.count--;
	pthread_mutex_unlock(&requests.lock);
	if (request->operation)
		operation_free(request->operation);
	free(request);
}

static void activate(struct request *request)
{
	request->is_active = true;
	requests.active_count++;
}

static void complete(struct request *request)
{
	MPI_Request handle = request->handle;

	request->is_active = false;
	requests.active_count--;
	if (request->is_persistent) {
		PMPI_Send(NULL, 0, MPI_BYTE, 0, request->tag, process.completions);
	} else {
		destroy(request);
		PMPI_Grequest_complete(handle);
	}
}

int request_fill_status(MPI_Status *status)
{
	status->MPI_SOURCE = MPI_ANY_SOURCE;
	status->MPI_TAG = MPI_ANY_TAG;
	status->MPI_ERROR = MPI_SUCCESS;
	PMPI_Status_set_cancelled(status, false);
	return PMPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int on_query(UNUSED void *state, MPI_Status *status)
{
	return request_fill_status(status);
}

static int on_free(UNUSED void *state)
{
	return MPI_SUCCESS;
}

/* MPI forbids cancelling a collective. */
static int on_cancel(UNUSED void *state, UNUSED int complete)
{
	return MPI_ERR_REQUEST;
}

/* MPI fails to make a request only for lack of memory. */
static void list_or_abort(struct request *request, int result, MPI_Request *handle)
{
	list(process_or_abort(result == MPI_SUCCESS ? request : NULL));
	*handle = request->handle;
}

int request_adopt(struct operation *operation, MPI_Request *handle)
{
	int error = operation_start(operation);

	if (error) {
		operation_free(operation);
		return error;
	}

	struct request *request = create((struct request){.operation = operation});

	activate(request);
	list_or_abort(request,
		      PMPI_Grequest_start(on_query, on_free, on_cancel, NULL, &request->handle),
		      handle);
	return MPI_SUCCESS;
}

/* From 1 up, and one that no other request has. */
static void take_tag(struct request *request)
{
	struct request **holder;

	pthread_mutex_lock(&requests.lock);
	do {
		request->tag = requests.last_tag = requests.last_tag % process.tag_max + 1;
		holder = process_or_abort(tsearch(request, &requests.by_tag, compare_tags));
	} while (*holder != request);
	pthread_mutex_unlock(&requests.lock);
}

void request_adopt_persistent(struct operation *operation, MPI_Request *handle)
{
	struct request *request =
		create((struct request){.operation = operation, .is_persistent = true});

	take_tag(request);
	list_or_abort(request,
		      PMPI_Recv_init(NULL, 0, MPI_BYTE, 0, request->tag, process.completions,
				     &request->handle),
		      handle);
}

void request_count_starts(MPI_Request handle, struct tally tally)
{
	list(create((struct request){handle, .tally = tally, .is_persistent = true}));
}

bool requests_are_active(void)
{
	return requests.active_count > 0;
}

enum request_state request_advance(MPI_Request handle, bool blocking)
{
	struct request *request = find(handle);

	if (!request || !request->is_active)
		return REQUEST_IS_MPIS;
	if (!request->error && !operation_finish(request->operation, blocking, &request->error))
		return REQUEST_RUNS;
	if (request->error)
		return REQUEST_FAILED;
	complete(request);
	return REQUEST_IS_MPIS;
}

struct request_failure request_take_failure(MPI_Request *handle)
{
	struct request *request = find(*handle);
	struct request_failure failure = {request->error, operation_comm(request->operation)};

	complete(request);
	PMPI_Wait(handle, MPI_STATUS_IGNORE);
	return failure;
}

/* MPI forbids starting or freeing a collective that is active. */
static int refuse(const struct request *request)
{
	return failure_raise(operation_comm(request->operation), MPI_ERR_REQUEST);
}

/* A failure to start is left for the call that completes the request. */
EXPORTED int MPI_Start(MPI_Request *handle)
{
	struct request *request = handle ? find(*handle) : NULL;

	if (request && request->is_active)
		return refuse(request);

	int result = PMPI_Start(handle);

	if (!request || result != MPI_SUCCESS)
		return result;
	if (request->operation) {
		request->error = operation_start(request->operation);
		activate(request);
	} else {
		report_count(request->tally);
	}
	return MPI_SUCCESS;
}

EXPORTED int MPI_Startall(int count, MPI_Request handles[])
{
	int result = MPI_SUCCESS;

	if (requests.count == 0 || count <= 0 || !handles)
		return PMPI_Startall(count, handles);
	for (int i = 0; i < count && result == MPI_SUCCESS; i++)
		result = MPI_Start(&handles[i]);
	return result;
}

EXPORTED int MPI_Request_free(MPI_Request *handle)
{
	struct request *request = handle ? find(*handle) : NULL;

	if (request && request->is_active)
		return refuse(request);
	if (request)
		destroy(request);
	return PMPI_Request_free(handle);
}
