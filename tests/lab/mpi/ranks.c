#include "tests/lab/mpi/ranks.h"

#include <unistd.h>

int rank, size;

void check_failed(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: rank %d: not %s\n", file, line, rank, condition);
	_exit(EXIT_FAILURE);
}

void check_sum(MPI_Comm comm)
{
	int own = 1 << rank, got, expected;

	MPI_Allreduce(&own, &got, 1, MPI_INT, MPI_SUM, comm);
	PMPI_Allreduce(&own, &expected, 1, MPI_INT, MPI_SUM, comm);
	CHECK(got == expected);
}

static void scenario_sum(void)
{
	check_sum(MPI_COMM_WORLD);
}

static void scenario_without_last(void)
{
	MPI_Comm comm;

	MPI_Comm_split(MPI_COMM_WORLD, rank == size - 1, 0, &comm);
	check_sum(comm);
	MPI_Comm_free(&comm);
}

static void scenario_late(void)
{
	check_sum(MPI_COMM_WORLD);
	if (rank == 1)
		sleep(3);
	check_sum(MPI_COMM_WORLD);
}

/* Says when the tree is there, and then waits for a line. */
static void scenario_pause(void)
{
	check_sum(MPI_COMM_WORLD);
	if (rank == 0) {
		puts("paused");
		fflush(stdout);
		CHECK(getchar() == '\n');
	}
	PMPI_Barrier(MPI_COMM_WORLD);
}

static void scenario_where(void)
{
	char host[MPI_MAX_PROCESSOR_NAME];
	int length;

	MPI_Get_processor_name(host, &length);
	printf("%d/%d %s %s\n", rank, size, host, getenv("SUMWIRE_HOST"));
}

static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{"callbacks", scenario_callbacks},
	{"communicators", scenario_communicators},
	{"datatypes", scenario_datatypes},
	{"early", scenario_early},
	{"forms", scenario_forms},
	{"integers", scenario_integers},
	{"languages", scenario_languages},
	{"late", scenario_late},
	{"many", scenario_many},
	{"many-nonblocking", scenario_many_nonblocking},
	{"many-persistent", scenario_many_persistent},
	{"mismatch", scenario_mismatch},
	{"odd-datatypes", scenario_odd_datatypes},
	{"others", scenario_others},
	{"parts", scenario_parts},
	{"pause", scenario_pause},
	{"persistent", scenario_persistent},
	{"persistent-mismatch", scenario_persistent_mismatch},
	{"progress", scenario_progress},
	{"reductions", scenario_reductions},
	{"requests", scenario_requests},
	{"rounding", scenario_rounding},
	{"sum", scenario_sum},
	{"threads", scenario_threads},
	{"threads-windows", scenario_threads_windows},
	{"unequal", scenario_unequal},
	{"where", scenario_where},
	{"windows", scenario_windows},
	{"without-last", scenario_without_last},
#ifdef MPICH
	{"large-forms", scenario_large_forms},
#endif
};

int main(int argc, char **argv)
{
	int level = MPI_THREAD_MULTIPLE;

	CHECK(argc > 1);
	if (strstr(argv[1], "threads"))
		MPI_Init_thread(&argc, &argv, level, &level);
	else
		MPI_Init(&argc, &argv);
	CHECK(level == MPI_THREAD_MULTIPLE);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	CHECK(size <= RANKS_MAX);
	for (int word = 1; word < argc; word++) {
		size_t i = 0;

		while (strcmp(scenarios[i].name, argv[word]) != 0)
			CHECK(++i < ARRAY_SIZE(scenarios));
		scenarios[i].run();
	}
	return MPI_Finalize();
}
