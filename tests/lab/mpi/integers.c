/* Every operator on every type of integer. Expected results are worked out here. */
#include "tests/lab/mpi/ranks.h"

#define COUNT 101

enum {
	SUM,
	PROD,
	MINIMUM,
	MAXIMUM,
	BAND,
	BOR,
	BXOR,
	LAND,
	LOR,
	LXOR,
	OPS
};

struct integer_type {
	MPI_Datatype type;
	bool is_signed;
	int first_op, last_op;
};

/* A third are 0. A logical type has only 0 and 1. */
static __int128 value_of(const struct integer_type *type, int bytes, int of_rank, int index)
{
	uint64_t bits = (uint64_t)(of_rank * COUNT + index + 1) * 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
	if (bits % 3 == 0 || type->first_op == LAND)
		return bits % 3 != 0;
	if (type->is_signed)
		return (int64_t)bits >> (64 - 8 * bytes);
	return bits >> (64 - 8 * bytes);
}

static void check_op(const struct integer_type *type, int op)
{
	const MPI_Op ops[OPS] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_BAND,
				 MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
	_Alignas(8) char array[COUNT * 8];
	int bytes;

	MPI_Type_size(type->type, &bytes);
	for (int i = 0; i < COUNT; i++)
		memcpy(array + i * bytes, &(__int128){value_of(type, bytes, rank, i)}, bytes);
	MPI_Allreduce(MPI_IN_PLACE, array, COUNT, type->type, ops[op], MPI_COMM_WORLD);
	for (int i = 0; i < COUNT; i++) {
		__int128 a = value_of(type, bytes, 0, i);

		for (int other = 1; other < size; other++) {
			__int128 b = value_of(type, bytes, other, i);

			a = (__int128[OPS]){a + b,     (uint64_t)a * (uint64_t)b,
					    MIN(a, b), MAX(a, b),
					    a & b,     a | b,
					    a ^ b,     a && b,
					    a || b,    !a != !b}[op];
		}
		CHECK(memcmp(array + i * bytes, &a, bytes) == 0);
	}
}

/* 18 types with 10 operators, and 4 with 3: 192 calls. */
void scenario_integers(void)
{
	const MPI_Datatype plain[][2] = {
		{MPI_UNSIGNED_CHAR, MPI_SIGNED_CHAR},
		{MPI_UNSIGNED_SHORT, MPI_SHORT},
		{MPI_UNSIGNED, MPI_INT},
		{MPI_UNSIGNED_LONG, MPI_LONG},
		{MPI_UNSIGNED_LONG_LONG, MPI_LONG_LONG},
		{MPI_UINT8_T, MPI_INT8_T},
		{MPI_UINT16_T, MPI_INT16_T},
		{MPI_UINT32_T, MPI_INT32_T},
		{MPI_UINT64_T, MPI_INT64_T},
	};
	const struct integer_type limited[] = {
		{MPI_BYTE, false, BAND, BXOR},
		{MPI_C_BOOL, false, LAND, LXOR},
		{MPI_CXX_BOOL, false, LAND, LXOR},
		{MPI_LOGICAL, false, LAND, LXOR},
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(plain); i++)
		for (int op = 0; op < OPS; op++)
			check_op(&(struct integer_type){plain[i / 2][i % 2], i % 2, SUM, LXOR}, op);
	for (size_t i = 0; i < ARRAY_SIZE(limited); i++)
		for (int op = limited[i].first_op; op <= limited[i].last_op; op++)
			check_op(&limited[i], op);
}
