/* The C functions of table.h. Each is offloaded, or else goes unchanged to MPI. */
#include "reduce/adapters/mpi/dispatch.h"

/* The type of each kind of parameter, given those of a count and of a displacement. */
/* NOLINTBEGIN(bugprone-macro-parentheses): these are types and lists */
#define C_INPUT(count, displacement) const void *
#define C_OUTPUT(count, displacement) void *
#define C_COUNT(count, displacement) count
#define C_COUNTS(count, displacement) const count *
#define C_DISPLACEMENTS(count, displacement) const displacement *
#define C_ADDRESSES(count, displacement) const MPI_Aint *
#define C_TYPE(count, displacement) MPI_Datatype
#define C_TYPES(count, displacement) const MPI_Datatype *
#define C_OP(count, displacement) MPI_Op
#define C_RANK(count, displacement) int

#define DECLARE_INT(kind, group, field) C_##kind(int, int) group##_##field,
#define DECLARE_LARGE(kind, group, field) C_##kind(MPI_Count, MPI_Aint) group##_##field,
#define IS_LARGE_INT false
#define IS_LARGE_LARGE true
#define KEEP(kind, group, field) .group.field = group##_##field,
#define PASS(kind, group, field) group##_##field,

/* From the communicator on. */
#define DECLARE_BLOCKING MPI_Comm comm
#define DECLARE_NONBLOCKING MPI_Comm comm, MPI_Request *request
#define DECLARE_PERSISTENT MPI_Comm comm, MPI_Info info, MPI_Request *request
#define PASS_BLOCKING comm
#define PASS_NONBLOCKING comm, request
#define PASS_PERSISTENT comm, info, request
#define REQUEST_BLOCKING NULL
#define REQUEST_NONBLOCKING request
#define REQUEST_PERSISTENT request

/* clang-format off */
#define FUNCTION(symbol, form, NAME, signature, width) \
	EXPORTED int symbol(signature(DECLARE_##width) DECLARE_##form) \
	{ \
		const struct call call = { \
			.function = {COLLECTIVE_##NAME, FORM_##form, IS_LARGE_##width}, \
			.send.large = IS_LARGE_##width, \
			.receive.large = IS_LARGE_##width, \
			.comm = comm, \
			.request = REQUEST_##form, \
			signature(KEEP) \
		}; \
		struct dispatch dispatch = dispatch_offload(&call); \
		if (dispatch.is_for_mpi) \
			return dispatch_count(&dispatch, P##symbol(signature(PASS) PASS_##form)); \
		return dispatch.result; \
	}
#define PERSISTENT_FUNCTION(PREFIX, prefix, suffixed, ...) \
	FUNCTION(PREFIX##suffixed, PERSISTENT, __VA_ARGS__)

#define FORMS(Name, name, NAME, signature, ...) \
	FUNCTION(MPI_##Name, BLOCKING, NAME, signature, INT) \
	FUNCTION(MPI_I##name, NONBLOCKING, NAME, signature, INT) \
	IF_PERSISTENT(PERSISTENT_FUNCTION, Name##_init, NAME, signature, INT)

/* One rank may use these while another does not. mpi_f08 picks them by the kind of a count. */
#define LARGE_FORMS(Name, name, NAME, signature, ...) \
	FUNCTION(MPI_##Name##_c, BLOCKING, NAME, signature, LARGE) \
	FUNCTION(MPI_I##name##_c, NONBLOCKING, NAME, signature, LARGE) \
	FUNCTION(MPI_##Name##_init_c, PERSISTENT, NAME, signature, LARGE)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

COLLECTIVES(FORMS)
#if MPI_VERSION >= 4
COLLECTIVES_WITH_BUFFERS(LARGE_FORMS)
#endif
