#include "reduce/adapters/mpi/report.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* Each form of each collective, without and with large counts. */
#define FUNCTIONS (COLLECTIVE_COUNT * FORM_COUNT * 2)
#define NAME_WIDTH_MIN 24

enum {
	CALLS,
	BYTES,
	FIGURES
};

static _Atomic uint64_t counts[FUNCTIONS][PATH_COUNT][FIGURES];

static const char *const path_texts[PATH_COUNT] = {
	[PATH_SWITCH] = "switch",
	[PATH_DIRECT] = "direct: the hosts computed it",
	[PATH_RING] = "ring: the hosts computed it",
	[PATH_HOSTS] = "hosts: they computed it, as SUMWIRE_ALGO says",
	[PATH_EXCHANGE] = "host to host: the switch only forwards an all-to-all",
	[PATH_COLLECTIVE] = "MPI: the switch does not have this collective",
	[PATH_DATATYPE] = "MPI: the switch does not reduce this datatype",
	[PATH_OPERATOR] = "MPI: the switch does not have this operator",
	[PATH_ARGUMENT] = "MPI: an argument is not valid",
	[PATH_COMMUNICATOR] = "MPI: an intercommunicator, or one made out of the adapter's sight",
	[PATH_UNREACHABLE] = "MPI: a rank cannot reach a switch",
	[PATH_UNATTACHED] = "MPI: a rank could not attach one more communicator",
	[PATH_PERSISTENT] = "MPI: the communicator has too many persistent requests",
};

static int index_of(struct function function)
{
	return ((int)function.collective * FORM_COUNT + (int)function.form) * 2 + function.large;
}

static struct function_name name_at(int index)
{
	return function_name(
		(struct function){index / 2 / FORM_COUNT, index / 2 % FORM_COUNT, index % 2});
}

void report_count(struct tally tally)
{
	counts[index_of(tally.function)][tally.path][CALLS]++;
	counts[index_of(tally.function)][tally.path][BYTES] += tally.bytes;
}

static void print(uint64_t totals[FUNCTIONS][PATH_COUNT][FIGURES])
{
	int width = NAME_WIDTH_MIN;

	for (int i = 0; i < FUNCTIONS; i++)
		for (int path = 0; path < PATH_COUNT; path++)
			if (totals[i][path][CALLS])
				width = MAX(width, (int)strlen(name_at(i).text));
	fprintf(stderr, "sumwire: collectives, added up over all ranks\n%-*s  %10s  %14s  %s\n",
		width, "CALL", "CALLS", "BYTES", "PATH");
	for (int i = 0; i < FUNCTIONS; i++)
		for (int path = 0; path < PATH_COUNT; path++)
			if (totals[i][path][CALLS])
				fprintf(stderr, "%-*s  %10" PRIu64 "  %14" PRIu64 "  %s\n", width,
					name_at(i).text, totals[i][path][CALLS],
					totals[i][path][BYTES], path_texts[path]);
}

void mpi_report_print(void)
{
	uint64_t totals[FUNCTIONS][PATH_COUNT][FIGURES];
	int rank;

	/* Always, since the ranks' environments may differ. */
	PMPI_Reduce((const void *)counts, totals, FUNCTIONS * PATH_COUNT * FIGURES, MPI_UINT64_T,
		    MPI_SUM, 0, process.world);
	PMPI_Comm_rank(process.world, &rank);
	if (rank == 0 && process.report)
		print(totals);
}
