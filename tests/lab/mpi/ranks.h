/*
 * An ordinary MPI program, which knows nothing of Sumwire: `ranks SCENARIO...` on three ranks or
 * more. Expected results come from the PMPI_ names, which are plain MPI under any adapter.
 */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

#define RANKS_MAX 16

extern int rank, size; /* in MPI_COMM_WORLD */

_Noreturn void check_failed(const char *condition, const char *file, int line);

/* One MPI_Allreduce, whose result differs from that on any other set of ranks. */
void check_sum(MPI_Comm comm);

void scenario_reductions(void);
void scenario_rounding(void);
void scenario_others(void);
void scenario_datatypes(void);
void scenario_odd_datatypes(void);
void scenario_communicators(void);
void scenario_languages(void);
void scenario_many(void);

void scenario_requests(void);
void scenario_early(void);
void scenario_progress(void);
void scenario_threads(void);
void scenario_mismatch(void);
void scenario_unequal(void);

void scenario_callbacks(void);

void scenario_windows(void);
void scenario_threads_windows(void);

void scenario_forms(void);
void scenario_integers(void);
void scenario_many_nonblocking(void);
void scenario_many_persistent(void);
void scenario_parts(void);
void scenario_persistent(void);
void scenario_persistent_mismatch(void);
void scenario_large_forms(void);
