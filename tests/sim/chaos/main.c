/* Runs a range of seeds, and says how to repeat each that fails, crashes or spins. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/units.h"
#include "tests/sim/chaos/chaos.h"

#define SEEDS_DEFAULT 400
#define SEEDS_FULL 1200
#define SEED_CPU_SECONDS 30

static const char usage[] =
	"Usage: sim-chaos [FIRST [COUNT]] [-k] [-v | -vv]\n"
	"Runs COUNT seeds from FIRST on: one if only FIRST is given, and a few hundred if "
	"neither.\n"
	"-k goes on after a failure. -v tells what happens, and -vv adds each rank's datagrams.\n";

static char repeat[PATH_MAX + 64];

static void say_how_to_repeat(void)
{
	if (write(STDOUT_FILENO, repeat, strlen(repeat)) < 0)
		_exit(EXIT_FAILURE);
}

static void on_death(int number)
{
	say_how_to_repeat();
	raise(number);
}

/* A sanitizer catches signals itself, and calls back before it ends the process. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));

static void watch_for_death(void)
{
	const struct sigaction action = {.sa_handler = on_death, .sa_flags = SA_RESETHAND};

	sigaction(SIGPROF, &action, NULL);
	if (__sanitizer_set_death_callback) {
		__sanitizer_set_death_callback(say_how_to_repeat);
		return;
	}
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGFPE, &action, NULL);
	sigaction(SIGABRT, &action, NULL);
}

struct options {
	uint64_t first, count;
	unsigned verbosity;
	bool keeps_going;
};

static bool parse(int argc, char **argv, struct options *options)
{
	struct error err;

	*options = (struct options){1, .count = getenv("SUMWIRE_TEST_FULL") ? SEEDS_FULL
									    : SEEDS_DEFAULT};
	for (int option; (option = getopt(argc, argv, "kv")) != -1;) {
		if (option == '?')
			return false;
		options->verbosity += option == 'v';
		options->keeps_going |= option == 'k';
	}
	if (optind == argc)
		return true;
	options->count = 1;
	return argc - optind <= 2 &&
	       units_parse_count(argv[optind], 0, INT64_MAX, &options->first, &err) &&
	       (!argv[optind + 1] ||
		units_parse_count(argv[optind + 1], 1, INT64_MAX, &options->count, &err));
}

/* Returns whether so many seeds have met everything that they should. */
static bool report(const struct tally *tally, uint64_t count, uint64_t failed)
{
	bool is_varied = tally->results && tally->remote_results && tally->timed &&
			 tally->rejoins && tally->fallbacks && tally->takeovers &&
			 tally->failed_ranks;

	printf("%" PRIu64 " of %" PRIu64 " seeds passed: %" PRIu64 " results checked, %" PRIu64
	       " of them timed with no fault, %" PRIu64 " remote operations, %" PRIu64
	       " rejoins, %" PRIu64 " fallbacks, %" PRIu64 " of them from a tree, %" PRIu64
	       " ranks failed with cause\n",
	       count - failed, count, tally->results, tally->timed, tally->remote_results,
	       tally->rejoins, tally->fallbacks, tally->takeovers, tally->failed_ranks);
	for (unsigned kind = 0; kind < FAULT_KIND_COUNT; kind++) {
		printf("%s: %" PRIu64 "%s", fault_name(kind), tally->faults[kind],
		       kind + 1 < FAULT_KIND_COUNT ? ", " : "\n");
		is_varied &= tally->faults[kind] > 0;
	}
	return is_varied || count < SEEDS_DEFAULT;
}

int main(int argc, char **argv)
{
	const struct pool_sizes sizes = {16384, 32768, 1500};
	const struct itimerval limit = {.it_value.tv_sec = SEED_CPU_SECONDS};
	struct options options;
	struct tally tally = {0};
	struct pools pools;
	struct error err;
	uint64_t count = 0, failed = 0;

	if (!parse(argc, argv, &options)) {
		fputs(usage, stderr);
		return 2;
	}
	if (!eal_start_quickly(&err) || !pools_create(&pools, &sizes, &err)) {
		fprintf(stderr, "%s\n", err.text);
		return EXIT_FAILURE;
	}
	setlinebuf(stdout);
	watch_for_death();
	for (; count < options.count && (!failed || options.keeps_going); count++) {
		uint64_t seed = options.first + count;

		snprintf(repeat, sizeof(repeat), "FAILED; repeat it with: %s %" PRIu64 " -v\n",
			 program_invocation_name, seed);
		setitimer(ITIMER_PROF, &limit, NULL);
		if (!run_seed(seed, &pools, options.verbosity, &tally)) {
			say_how_to_repeat();
			failed++;
		}
	}
	repeat[0] = '\0';
	pools_destroy(&pools);
	eal_stop();
	return report(&tally, count, failed) && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
