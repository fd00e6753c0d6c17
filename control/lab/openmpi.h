/*
 * Finds Open MPI's launcher, and sets the variables that make it and its ranks work in a lab. The
 * caller owns the struct. It changes the environment, so only for a process with one thread.
 */
#pragma once

#include "base/error.h"

struct lab_openmpi {
	const char *mpirun; /* a name in PATH */
	long major_version;
};

bool lab_openmpi_find(struct lab_openmpi *openmpi, struct error *err);

/* Open MPI keeps its files in `folder`. Without taps, all ranks run beside the launcher. */
bool lab_openmpi_configure(const struct lab_openmpi *openmpi, const char *folder, bool has_taps,
			   struct error *err);

/* Has sh run `script` in the place of each rank, with the rank's command as "$@". */
bool lab_openmpi_wrap_ranks(const struct lab_openmpi *openmpi, const char *script,
			    struct error *err);
