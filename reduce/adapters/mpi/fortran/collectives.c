/* The Fortran routines of table.h. */
#include "reduce/adapters/mpi/call.h"
#include "reduce/adapters/mpi/fortran/binding.h"
#include "reduce/adapters/mpi/fortran/datatype_arrays.h"

#ifndef MPICH
static void *buffer_of(void *given)
{
	if (OMPI_IS_FORTRAN_IN_PLACE(given))
		return MPI_IN_PLACE;
	return OMPI_IS_FORTRAN_BOTTOM(given) ? MPI_BOTTOM : given;
}
#endif

/* Each kind of parameter: its type, and the C argument that it gives. */
/* NOLINTBEGIN(bugprone-macro-parentheses): these are types and lists */
#define FORTRAN_INPUT void
#define FORTRAN_OUTPUT void
#define FORTRAN_COUNT const MPI_Fint
#define FORTRAN_COUNTS const MPI_Fint
#define FORTRAN_DISPLACEMENTS const MPI_Fint
#define FORTRAN_ADDRESSES const MPI_Aint
#define FORTRAN_TYPE const MPI_Fint
#define FORTRAN_TYPES const MPI_Fint
#define FORTRAN_OP const MPI_Fint
#define FORTRAN_RANK const MPI_Fint

#define CONVERT_INPUT(group, given) buffer_of(given)
#define CONVERT_OUTPUT(group, given) buffer_of(given)
#define CONVERT_COUNT(group, given) *given
#define CONVERT_COUNTS(group, given) given
#define CONVERT_DISPLACEMENTS(group, given) given
#define CONVERT_ADDRESSES(group, given) given
#define CONVERT_TYPE(group, given) PMPI_Type_f2c(*given)
#define CONVERT_TYPES(group, given) \
	datatype_arrays_##group(&arrays, buffer_of(group##_base) == MPI_IN_PLACE ? NULL : given)
#define CONVERT_OP(group, given) PMPI_Op_f2c(*given)
#define CONVERT_RANK(group, given) *given

#define DECLARE(kind, group, field) FORTRAN_##kind *group##_##field,
#define CONVERT(kind, group, field) CONVERT_##kind(group, group##_##field),

/* From the communicator on. */
#define DECLARE_BLOCKING const MPI_Fint *comm
#define DECLARE_NONBLOCKING const MPI_Fint *comm, MPI_Fint *request
#define DECLARE_PERSISTENT const MPI_Fint *comm, const MPI_Fint *info, MPI_Fint *request
#define CONVERT_BLOCKING arrays.comm
#define CONVERT_NONBLOCKING arrays.comm, &started
#define CONVERT_PERSISTENT arrays.comm, PMPI_Info_f2c(*info), &started
#define RETURN_BLOCKING
#define RETURN_NONBLOCKING *request = PMPI_Request_c2f(started)
#define RETURN_PERSISTENT *request = PMPI_Request_c2f(started)

/* clang-format off */
#define ROUTINE(Symbol, symbol, SYMBOL, form, NAME, signature) \
	static void fortran_##symbol(signature(DECLARE) DECLARE_##form, MPI_Fint *ierror) \
	{ \
		struct datatype_arrays arrays = {COLLECTIVE_##NAME, .comm = PMPI_Comm_f2c(*comm)}; \
		MPI_Request started = MPI_REQUEST_NULL; \
		fortran_return(Symbol(signature(CONVERT) CONVERT_##form), ierror); \
		RETURN_##form; \
		datatype_arrays_release(&arrays, started); \
	} \
	FORTRAN_EXPORT_AS(fortran_##symbol, symbol, SYMBOL);
#define PERSISTENT_ROUTINE(PREFIX, prefix, Name, name, NAME, signature) \
	ROUTINE(PREFIX##Name##_init, prefix##name##_init, PREFIX##NAME##_INIT, PERSISTENT, NAME, \
		signature)

#define FORMS(Name, name, NAME, signature, ...) \
	ROUTINE(MPI_##Name, mpi_##name, MPI_##NAME, BLOCKING, NAME, signature) \
	ROUTINE(MPI_I##name, mpi_i##name, MPI_I##NAME, NONBLOCKING, NAME, signature) \
	IF_PERSISTENT(PERSISTENT_ROUTINE, Name, name, NAME, signature)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

COLLECTIVES_WITHOUT_BUFFERS(FORMS)
#ifndef MPICH
COLLECTIVES_WITH_BUFFERS(FORMS)
#endif
