#include "reduce/adapters/mpi/fortran/datatype_arrays.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/*
 * MPI reads a request's arrays until it frees the request. They are kept until it gives out the
 * same handle again, and it reuses handles, so there are about as many as were ever in use at once.
 */
struct kept {
	MPI_Request request;
	struct datatype_arrays arrays;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *kept_by_request;

static MPI_Datatype *convert(const MPI_Fint *given, int count)
{
	MPI_Datatype *datatypes =
		given ? process_or_abort(calloc(count + 1, sizeof(MPI_Datatype))) : NULL;

	for (int i = 0; given && i < count; i++)
		datatypes[i] = PMPI_Type_f2c(given[i]);
	return datatypes;
}

const MPI_Datatype *datatype_arrays_send(struct datatype_arrays *arrays, const MPI_Fint *given)
{
	arrays->send =
		convert(given, collective_peers(arrays->collective, arrays->comm).destinations);
	return arrays->send;
}

const MPI_Datatype *datatype_arrays_receive(struct datatype_arrays *arrays, const MPI_Fint *given)
{
	arrays->receive =
		convert(given, collective_peers(arrays->collective, arrays->comm).sources);
	return arrays->receive;
}

static int compare(const void *left, const void *right)
{
	const struct kept *a = left, *b = right;

	return HANDLE_ORDER(a->request, b->request);
}

/* Returns the arrays that were kept for that handle before, if any. */
static struct datatype_arrays keep(const struct datatype_arrays *arrays, MPI_Request request)
{
	struct kept *fresh = process_or_abort(malloc(sizeof(*fresh)));

	*fresh = (struct kept){.request = request};
	pthread_mutex_lock(&lock);
	struct kept *kept =
		*(struct kept **)process_or_abort(tsearch(fresh, &kept_by_request, compare));
	struct datatype_arrays earlier = kept->arrays;
	kept->arrays = *arrays;
	pthread_mutex_unlock(&lock);
	if (kept != fresh)
		free(fresh);
	return earlier;
}

void datatype_arrays_release(const struct datatype_arrays *arrays, MPI_Request request)
{
	bool is_needed = request != MPI_REQUEST_NULL && (arrays->send || arrays->receive);
	struct datatype_arrays unused = is_needed ? keep(arrays, request) : *arrays;

	free(unused.send);
	free(unused.receive);
}
