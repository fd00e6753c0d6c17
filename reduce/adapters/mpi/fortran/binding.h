/*
 * MPI's Fortran bindings call its PMPI_ names, and so would bypass the adapter. These files take
 * their place: each routine converts its arguments and makes the C call. No state; any thread.
 *
 * One routine serves mpif.h, `use mpi` and `use mpi_f08`. All pass every argument by address, and a
 * handle of mpi_f08 is a structure of one integer. Only there may `ierror` be absent, and so NULL.
 *
 * MPICH's bindings make the C calls themselves, except for the routines of mpi_f08 that take no
 * buffer. So only those are replaced.
 */
#pragma once

#include "reduce/adapters/mpi/process.h"

/* Integers, logicals and arrays of them are passed on as they are. */
_Static_assert(__builtin_types_compatible_p(MPI_Fint, int), "INTEGER must be C's int");

#define FORTRAN_ALIAS(routine, symbol) \
	EXPORTED extern __typeof__(routine)(symbol) __attribute__((alias(#routine)))

/* Exports a routine under each symbol that a compiler may give `SYMBOL`. */
#ifdef MPICH
#define FORTRAN_EXPORT_AS(routine, symbol, SYMBOL) FORTRAN_ALIAS(routine, symbol##_f08_)
#else
#define FORTRAN_EXPORT_AS(routine, symbol, SYMBOL) \
	FORTRAN_ALIAS(routine, symbol##_f08_); \
	FORTRAN_ALIAS(routine, symbol); \
	FORTRAN_ALIAS(routine, symbol##_); \
	FORTRAN_ALIAS(routine, symbol##__); \
	FORTRAN_ALIAS(routine, SYMBOL)
#endif
#define FORTRAN_EXPORT(name, NAME) FORTRAN_EXPORT_AS(fortran_##name, mpi_##name, MPI_##NAME)

/* Fortran's special arguments are variables, which are known by their addresses. */
#ifdef MPICH
/* They are in libmpichfort, which a C program does not load. */
extern const int fortran_unweighted __asm__("__mpi_f08_link_constants_MOD_mpi_unweighted")
	__attribute__((weak));
extern const int fortran_weights_empty __asm__("__mpi_f08_link_constants_MOD_mpi_weights_empty")
	__attribute__((weak));
#define FORTRAN_UNWEIGHTED (&fortran_unweighted)
#define FORTRAN_WEIGHTS_EMPTY (&fortran_weights_empty)
#define FORTRAN_STATUS_IGNORE ((MPI_Fint *)MPI_F08_STATUS_IGNORE)
#define FORTRAN_STATUSES_IGNORE ((MPI_Fint *)MPI_F08_STATUSES_IGNORE)
#else
#include <mpif-c-constants-decl.h>
#define FORTRAN_UNWEIGHTED (&mpi_fortran_unweighted_)
#define FORTRAN_WEIGHTS_EMPTY (&mpi_fortran_weights_empty_)
#define FORTRAN_STATUS_IGNORE MPI_F_STATUS_IGNORE
#define FORTRAN_STATUSES_IGNORE MPI_F_STATUSES_IGNORE
#endif

static inline void fortran_return(int result, MPI_Fint *ierror)
{
	if (ierror)
		*ierror = result;
}
