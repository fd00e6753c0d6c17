/* Calls a collective in any form. With LARGE defined it uses the forms for large counts. */
#pragma once

#include "tests/lab/mpi/ranks.h"

#if MPI_VERSION >= 4 || (defined OPEN_MPI && OMPI_MAJOR_VERSION >= 5)
#define PERSISTENT_CALL(Name) MPI_##Name
#else
#include <mpi-ext.h>
#define PERSISTENT_CALL(Name) MPIX_##Name
#endif

enum call_form {
	BLOCKING,
	NONBLOCKING,
	PERSISTENT,
	CALL_FORMS
};

/* Leaves `request` for finish(). It is MPI_REQUEST_NULL after a blocking call. */
#define BEGIN_AS(suffix, form, request, Name, name, ...) \
	(*(request) = MPI_REQUEST_NULL, \
	 (form) == BLOCKING ? MPI_##Name##suffix(__VA_ARGS__) \
	 : (form) == NONBLOCKING \
		 ? MPI_I##name##suffix(__VA_ARGS__, request) \
		 : PERSISTENT_CALL(Name##_init##suffix)(__VA_ARGS__, MPI_INFO_NULL, request))

#ifdef LARGE
typedef MPI_Count count_type;
typedef MPI_Aint displacement_type;
#define BEGIN(...) BEGIN_AS(_c, __VA_ARGS__)
#define PLAIN(Name) PMPI_##Name##_c
#else
typedef int count_type;
typedef int displacement_type;
#define BEGIN(...) BEGIN_AS(, __VA_ARGS__)
#define PLAIN(Name) PMPI_##Name
#endif

/* Starts a persistent request, and waits for any. */
static inline void finish(enum call_form form, MPI_Request *request)
{
	if (form == PERSISTENT)
		MPI_Start(request);
	MPI_Wait(request, MPI_STATUS_IGNORE);
	if (form == PERSISTENT)
		MPI_Request_free(request);
	CHECK(*request == MPI_REQUEST_NULL);
}
