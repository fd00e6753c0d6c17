#include "reduce/adapters/mpi/datatypes.h"

#include <stdatomic.h>

#define BLOCK_BYTES (1 << 30)
#define TAGS 32768 /* the fewest that MPI allows */

enum kind {
	KIND_OTHER,
	KIND_REAL,
	KIND_COMPLEX,
	KIND_SIGNED,
	KIND_UNSIGNED,
	KIND_LOGICAL,
	KIND_BYTE,
};

/* MPICH refuses the older calls for a type that was made with large counts. */
static int combiner_of(MPI_Datatype datatype)
{
	int combiner;
#if MPI_VERSION >= 4
	MPI_Count integers, addresses, counts, datatypes;

	PMPI_Type_get_envelope_c(datatype, &integers, &addresses, &counts, &datatypes, &combiner);
#else
	int integers, addresses, datatypes;

	PMPI_Type_get_envelope(datatype, &integers, &addresses, &datatypes, &combiner);
#endif
	return combiner;
}

/* Of a contiguous type or a duplicate. */
static MPI_Datatype inner_of(MPI_Datatype datatype)
{
	MPI_Datatype inner;
	MPI_Aint address;
	int integer;

#if MPI_VERSION >= 4
	PMPI_Type_get_contents_c(datatype, 1, 0, 1, 1, &integer, &address, &(MPI_Count){0}, &inner);
#else
	PMPI_Type_get_contents(datatype, 1, 0, 1, &integer, &address, &inner);
#endif
	return inner;
}

/* MPI_Type_create_f90_real and its kin give predefined types that have no name. */
static enum kind unnamed_kind_of(int combiner)
{
	if (combiner == MPI_COMBINER_F90_REAL)
		return KIND_REAL;
	if (combiner == MPI_COMBINER_F90_COMPLEX)
		return KIND_COMPLEX;
	return combiner == MPI_COMBINER_F90_INTEGER ? KIND_SIGNED : KIND_OTHER;
}

static bool is_predefined(int combiner)
{
	return combiner == MPI_COMBINER_NAMED || unnamed_kind_of(combiner) != KIND_OTHER;
}

/* Every name of a number must be here, or ranks in different languages would take different paths.
 */
static enum kind kind_of(MPI_Datatype datatype)
{
	const struct {
		MPI_Datatype datatype;
		enum kind kind;
	} known[] = {
		{MPI_FLOAT, KIND_REAL},
		{MPI_DOUBLE, KIND_REAL},
		{MPI_INT, KIND_SIGNED},
		{MPI_LONG, KIND_SIGNED},
		{MPI_LONG_LONG, KIND_SIGNED},
		{MPI_INT32_T, KIND_SIGNED},
		{MPI_INT64_T, KIND_SIGNED},
		{MPI_AINT, KIND_SIGNED},
		{MPI_OFFSET, KIND_SIGNED},
		{MPI_COUNT, KIND_SIGNED},
		{MPI_SHORT, KIND_SIGNED},
		{MPI_SIGNED_CHAR, KIND_SIGNED},
		{MPI_INT8_T, KIND_SIGNED},
		{MPI_INT16_T, KIND_SIGNED},
		{MPI_UNSIGNED, KIND_UNSIGNED},
		{MPI_UNSIGNED_LONG, KIND_UNSIGNED},
		{MPI_UNSIGNED_LONG_LONG, KIND_UNSIGNED},
		{MPI_UINT32_T, KIND_UNSIGNED},
		{MPI_UINT64_T, KIND_UNSIGNED},
		{MPI_UNSIGNED_SHORT, KIND_UNSIGNED},
		{MPI_UNSIGNED_CHAR, KIND_UNSIGNED},
		{MPI_UINT8_T, KIND_UNSIGNED},
		{MPI_UINT16_T, KIND_UNSIGNED},
		{MPI_BYTE, KIND_BYTE},
		{MPI_C_BOOL, KIND_LOGICAL},
		{MPI_CXX_BOOL, KIND_LOGICAL},
		{MPI_LOGICAL, KIND_LOGICAL},
		{MPI_C_FLOAT_COMPLEX, KIND_COMPLEX},
		{MPI_C_DOUBLE_COMPLEX, KIND_COMPLEX},
		{MPI_CXX_FLOAT_COMPLEX, KIND_COMPLEX},
		{MPI_CXX_DOUBLE_COMPLEX, KIND_COMPLEX},
		{MPI_REAL, KIND_REAL},
		{MPI_DOUBLE_PRECISION, KIND_REAL},
		{MPI_INTEGER, KIND_SIGNED},
		{MPI_COMPLEX, KIND_COMPLEX},
		{MPI_DOUBLE_COMPLEX, KIND_COMPLEX},
#ifdef MPI_REAL8 /* Open MPI lacks these if it was built without Fortran */
		{MPI_REAL4, KIND_REAL},
		{MPI_REAL8, KIND_REAL},
		{MPI_INTEGER1, KIND_SIGNED},
		{MPI_INTEGER2, KIND_SIGNED},
		{MPI_INTEGER4, KIND_SIGNED},
		{MPI_INTEGER8, KIND_SIGNED},
		{MPI_COMPLEX8, KIND_COMPLEX},
		{MPI_COMPLEX16, KIND_COMPLEX},
#endif
#ifdef MPI_LOGICAL8 /* Open MPI's own */
		{MPI_LOGICAL1, KIND_LOGICAL},
		{MPI_LOGICAL2, KIND_LOGICAL},
		{MPI_LOGICAL4, KIND_LOGICAL},
		{MPI_LOGICAL8, KIND_LOGICAL},
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].datatype == datatype)
			return known[i].kind;
	return unnamed_kind_of(combiner_of(datatype));
}

#define BIT(kind) (1U << (kind))
#define INTEGERS (BIT(KIND_SIGNED) | BIT(KIND_UNSIGNED))
#define ORDERED (INTEGERS | BIT(KIND_REAL))

static bool find_op(MPI_Op op, enum kind kind, enum sumwire_op *found)
{
	const struct {
		MPI_Op op;
		enum sumwire_op ours;
		unsigned kinds;
	} known[] = {
		{MPI_SUM, SUMWIRE_SUM, ORDERED | BIT(KIND_COMPLEX)},
		{MPI_MIN, SUMWIRE_MIN, ORDERED},
		{MPI_MAX, SUMWIRE_MAX, ORDERED},
		{MPI_PROD, SUMWIRE_PROD, ORDERED},
		{MPI_BAND, SUMWIRE_BAND, INTEGERS | BIT(KIND_BYTE)},
		{MPI_BOR, SUMWIRE_BOR, INTEGERS | BIT(KIND_BYTE)},
		{MPI_BXOR, SUMWIRE_BXOR, INTEGERS | BIT(KIND_BYTE)},
		{MPI_LAND, SUMWIRE_LAND, INTEGERS | BIT(KIND_LOGICAL)},
		{MPI_LOR, SUMWIRE_LOR, INTEGERS | BIT(KIND_LOGICAL)},
		{MPI_LXOR, SUMWIRE_LXOR, INTEGERS | BIT(KIND_LOGICAL)},
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].op == op) {
			*found = known[i].ours;
			return kind == KIND_OTHER || known[i].kinds & BIT(kind);
		}
	}
	return false;
}

/* Only Min and Max depend on the sign, so ranks may differ in it under the other operators. */
static bool find_type(enum kind kind, unsigned bytes, enum sumwire_op op, enum sumwire_type *found)
{
	static const enum sumwire_type integers[][2] = {
		{SUMWIRE_I8, SUMWIRE_U8},
		{SUMWIRE_I16, SUMWIRE_U16},
		{SUMWIRE_I32, SUMWIRE_U32},
		{SUMWIRE_I64, SUMWIRE_U64},
	};

	if (kind == KIND_REAL || kind == KIND_COMPLEX) {
		*found = bytes == 8 ? SUMWIRE_F64 : SUMWIRE_F32;
		return bytes == 4 || bytes == 8;
	}
	for (size_t i = 0; kind != KIND_OTHER && i < ARRAY_SIZE(integers); i++) {
		if (bytes == 1U << i) {
			*found = integers[i][kind == KIND_UNSIGNED &&
					     (op == SUMWIRE_MIN || op == SUMWIRE_MAX)];
			return true;
		}
	}
	return false;
}

struct reduction reduction_of(MPI_Datatype datatype, MPI_Op op)
{
	if (datatype_is_null(datatype))
		return (struct reduction){.path = PATH_ARGUMENT};

	enum kind kind = kind_of(datatype);
	struct reduction reduction = {.path = PATH_SWITCH,
				      .element_bytes = datatype_bytes(datatype, 1) /
						       (kind == KIND_COMPLEX ? 2 : 1)};

	/* MPI defines its operators on no derived datatype, so it is left to refuse one. */
	if (!find_op(op, kind, &reduction.op))
		reduction.path = PATH_OPERATOR;
	else if (!find_type(kind, reduction.element_bytes, reduction.op, &reduction.type))
		reduction.path = PATH_DATATYPE;
	return reduction;
}

bool datatype_is_null(MPI_Datatype datatype)
{
	return !datatype || datatype == MPI_DATATYPE_NULL;
}

uint64_t datatype_bytes(MPI_Datatype datatype, MPI_Count count)
{
	MPI_Count size = 0;

	if (count > 0 && !datatype_is_null(datatype))
		PMPI_Type_size_x(datatype, &size);
	return (uint64_t)size * count;
}

/* Size and extent alone do not tell, since a type without gaps may still reorder its bytes. */
bool datatype_is_plain(MPI_Datatype datatype)
{
	int combiner = combiner_of(datatype);
	MPI_Count size, lower, extent;

	PMPI_Type_size_x(datatype, &size);
	PMPI_Type_get_extent_x(datatype, &lower, &extent);
	if (size != extent || lower != 0)
		return false;
	if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP)
		return is_predefined(combiner);

	MPI_Datatype inner = inner_of(datatype);
	bool plain = datatype_is_plain(inner);
	if (!is_predefined(combiner_of(inner)))
		PMPI_Type_free(&inner);
	return plain;
}

MPI_Datatype datatype_copy(MPI_Datatype datatype)
{
	MPI_Datatype copy;

	PMPI_Type_contiguous(1, datatype, &copy);
	PMPI_Type_commit(&copy);
	return copy;
}

#if MPI_VERSION >= 4
#define SENDRECV PMPI_Sendrecv_c
#else
#define SENDRECV PMPI_Sendrecv
#endif

/* MPI_Pack counts bytes in an int. A message to oneself has no such limit. */
static int convert(struct typed from, struct typed to)
{
	static atomic_uint messages; /* a tag for each keeps threads apart */
	int tag = messages++ % TAGS;

	return SENDRECV(from.base, from.count, from.datatype, 0, tag, to.base, to.count,
			to.datatype, 0, tag, process.self, MPI_STATUS_IGNORE);
}

static struct typed bytes_at(void *base, uint64_t bytes)
{
	int lengths[] = {bytes / BLOCK_BYTES, bytes % BLOCK_BYTES};
	MPI_Aint places[] = {0, bytes - bytes % BLOCK_BYTES};
	MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE}, whole;

	PMPI_Type_contiguous(BLOCK_BYTES, MPI_BYTE, &parts[0]);
	PMPI_Type_create_struct(ARRAY_SIZE(parts), lengths, places, parts, &whole);
	PMPI_Type_commit(&whole);
	PMPI_Type_free(&parts[0]);
	return (struct typed){base, 1, whole};
}

int typed_pack(struct typed from, void *to, uint64_t bytes)
{
	struct typed flat = bytes_at(to, bytes);
	int result = convert(from, flat);

	PMPI_Type_free(&flat.datatype);
	return result;
}

int typed_unpack(void *from, uint64_t bytes, struct typed to)
{
	struct typed flat = bytes_at(from, bytes);
	int result = convert(flat, to);

	PMPI_Type_free(&flat.datatype);
	return result;
}
