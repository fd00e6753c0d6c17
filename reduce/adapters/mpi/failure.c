#include "reduce/adapters/mpi/failure.h"

#include <pthread.h>
#include <stdio.h>

static int error_class;

static void class_add(void)
{
	PMPI_Add_error_class(&error_class);
	PMPI_Add_error_string(error_class, "sumwire: an offloaded collective failed");
}

int failure_code(struct function function, const char *text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char message[MPI_MAX_ERROR_STRING];
	int code;

	pthread_once(&once, class_add);
	snprintf(message, sizeof(message), "sumwire: %s: %s", function_name(function).text, text);
	PMPI_Add_error_code(error_class, &code);
	PMPI_Add_error_string(code, message);
	return code;
}

int failure_raise(MPI_Comm comm, int code)
{
	char message[MPI_MAX_ERROR_STRING];
	MPI_Errhandler handler;
	int length;

	/*
	 * Open MPI sends its own message through the launcher, and often loses it as the job ends.
	 */
	PMPI_Comm_get_errhandler(comm, &handler);
	if (handler == MPI_ERRORS_ARE_FATAL &&
	    PMPI_Error_string(code, message, &length) == MPI_SUCCESS)
		fprintf(stderr, "%s\n", message);
	PMPI_Errhandler_free(&handler);
	PMPI_Comm_call_errhandler(comm, code);
	return code;
}
