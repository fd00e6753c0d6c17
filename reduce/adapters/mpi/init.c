/* MPI_Init, and the end of the adapter inside MPI_Finalize. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "reduce/adapters/mpi/presence.h"
#include "reduce/adapters/mpi/process.h"
#include "reduce/adapters/mpi/report.h"
#include "reduce/adapters/mpi/tree.h"

#define TIMEOUT_DEFAULT_S 30
#define PATIENCE_DEFAULT_S 3600

/* The last communicator whose delete callbacks may call MPI, when MPI_Finalize runs them. */
#ifdef MPICH
#define COMM_FINALIZED_LAST MPI_COMM_WORLD
#else
#define COMM_FINALIZED_LAST MPI_COMM_SELF
#endif

static void refuse_variable(const char *name, const char *remedy)
{
	fprintf(stderr, "sumwire: %s is \"%.40s\"; use %s\n", name, getenv(name), remedy);
	PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static bool read_flag(const char *name)
{
	static const char *const words[] = {"0", "1", "off", "on", "false", "true", "no", "yes"};
	const char *text = getenv(name);

	if (!text || !*text)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasecmp(text, words[i]) == 0)
			return i % 2;
	refuse_variable(name, "1 or 0");
	return false;
}

static uint64_t read_seconds_as_ms(const char *name, uint64_t default_s)
{
	const char *text = getenv(name);
	char *end;

	if (!text || !*text)
		return default_s * 1000;
	long seconds = strtol(text, &end, 10);
	if (seconds < 1 || (*end && strcasecmp(end, "s") != 0))
		refuse_variable(name, "a whole number of seconds, from 1");
	return (uint64_t)MIN(seconds, INT32_MAX) * 1000;
}

/* A rank may have to finish a send before its peer comes to the collective. */
static void keep_mpi_moving(UNUSED void *context)
{
	int found;

	PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, process.self, &found, MPI_STATUS_IGNORE);
}

/*
 * Asks now, while blocking is allowed, so that a non-blocking call never has to. A ring of one rank
 * takes no room in a switch.
 */
static void probe_switch(void)
{
	struct sumwire_options options = SUMWIRE_OPTIONS_INIT;
	struct sumwire_comm *comm;
	char name[32];

	snprintf(name, sizeof(name), "mpi-probe-%016" PRIx64, process_random());
	options.timeout_ms = process.options.timeout_ms;
	options.algorithm = SUMWIRE_ALGO_RING;
	if (sumwire_open(&comm, name, 0, 1, &options) != SUMWIRE_OK)
		snprintf(process.fallback_cause, sizeof(process.fallback_cause), "%s",
			 sumwire_last_error());
	sumwire_close(comm);
}

static bool is_on_every_rank(void)
{
	struct presence presence = presence_check(process.options.timeout_ms);
	char why[TEXT_SIZE];

	if (presence.everywhere)
		return true;
	snprintf(why, sizeof(why),
		 "rank %d has not loaded the adapter; set LD_PRELOAD on every rank",
		 presence.absent);
	if (process.strict) {
		fprintf(stderr, "sumwire: MPI_Init: %s\n", why);
		PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
	}
	if (presence.is_lowest)
		process_say_fallback("falling back to MPI", why);
	return false;
}

static void make_private_communicators(void)
{
	int *tag_max, found;

	PMPI_Comm_dup(MPI_COMM_SELF, &process.self);
	PMPI_Comm_set_errhandler(process.self, MPI_ERRORS_RETURN);
	PMPI_Comm_dup(process.self, &process.completions);
	PMPI_Comm_dup(MPI_COMM_WORLD, &process.world);
	PMPI_Comm_group(process.world, &process.group);
	PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_max, &found);
	process.tag_max = *tag_max;
}

static int finish(UNUSED MPI_Comm comm, UNUSED int key, UNUSED void *value, UNUSED void *state)
{
	mpi_report_print();
	trees_finish();
	process.active = false;
	PMPI_Group_free(&process.group);
	PMPI_Comm_free(&process.world);
	PMPI_Comm_free(&process.completions);
	PMPI_Comm_free(&process.self);
	return MPI_SUCCESS;
}

/* MPI_Finalize deletes the newest attribute first, so the program's callbacks run before this. */
static void finish_at_finalize(void)
{
	int keyval;

	PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &keyval, NULL);
	PMPI_Comm_set_attr(COMM_FINALIZED_LAST, keyval, NULL);
	PMPI_Comm_free_keyval(&keyval);
}

static int start(int result)
{
	if (result != MPI_SUCCESS)
		return result;
	process.options = (struct sumwire_options){
		.struct_size = sizeof(process.options),
		.timeout_ms = read_seconds_as_ms("SUMWIRE_MPI_TIMEOUT", TIMEOUT_DEFAULT_S),
		.patience_ms = read_seconds_as_ms("SUMWIRE_MPI_PATIENCE", PATIENCE_DEFAULT_S),
		.while_waiting = keep_mpi_moving,
	};
	process.strict = read_flag("SUMWIRE_STRICT");
	process.report = read_flag("SUMWIRE_MPI_REPORT");
	if (!is_on_every_rank())
		return MPI_SUCCESS;
	make_private_communicators();
	probe_switch();
	process.active = true;
	trees_start();
	finish_at_finalize();
	return MPI_SUCCESS;
}

EXPORTED int MPI_Init(int *argc, char ***argv)
{
	return start(PMPI_Init(argc, argv));
}

EXPORTED int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	return start(PMPI_Init_thread(argc, argv, required, provided));
}
