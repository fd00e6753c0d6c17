#include "control/lab/mpirun.h"

#include <argz.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "control/lab/enter.h"
#include "control/lab/openmpi.h"
#include "control/lab/programs.h"
#include "control/rpc/method.h"

/* A command line in the making, as an argz vector. */
struct words {
	char *text;
	size_t length;
	bool failed;
};

static PRINTF_LIKE(2, 3) void add(struct words *words, const char *format, ...)
{
	va_list args;
	char *word;

	va_start(args, format);
	int length = vasprintf(&word, format, args);
	va_end(args);
	words->failed |= length < 0 || argz_add(&words->text, &words->length, word) != 0;
	if (length >= 0)
		free(word);
}

static void add_to_list(struct words *words, const char *name, const char *folder, const char *file)
{
	const char *list = getenv(name);

	add(words, "-x");
	add(words, "%s=%s%s%s%s%s", name, list ? list : "", list && *list ? ":" : "", folder,
	    *folder && *file ? "/" : "", file);
}

/* `adapter` is the adapter's folder, or NULL. */
static void add_program(struct words *words, const struct lab_job *job, const char *adapter)
{
	/* LD_PRELOAD is split at spaces. */
	bool by_search = adapter && strchr(adapter, ' ');

	if (by_search)
		add_to_list(words, "LD_LIBRARY_PATH", adapter, "");
	if (adapter)
		add_to_list(words, "LD_PRELOAD", by_search ? "" : adapter, LAB_MPI_ADAPTER);
	for (char *const *word = job->command; *word; word++)
		add(words, "%s", *word);
}

static void add_remote_ranks(struct words *words, const struct lab_job *job, const char *adapter)
{
	struct words names = {0};
	json_t *host;
	size_t rank;

	json_array_foreach(job->hosts, rank, host)
		add(&names, "%s", rpc_text(host, "name"));
	argz_stringify(names.text, names.length, ',');
	words->failed |= names.failed;
	add(words, "--host");
	add(words, "%s", names.failed ? "" : names.text);
	free(names.text);
	add_program(words, job, adapter);
}

/* Without taps no host can reach mpirun. So all ranks run beside it. */
static void add_local_ranks(struct words *words, const struct lab_job *job, const char *adapter)
{
	fprintf(stderr,
		"sumwire: warning: lab \"%s\" has no taps: only offloaded collectives reach the "
		"fabric, and MPI's own messages use shared memory\n",
		rpc_text(job->lab, "name"));
	add(words, "-n");
	add(words, "%zu", json_array_size(job->hosts));
	add_program(words, job, adapter);
}

/*
 * Each of those ranks takes its host's variables from the ones that end in its number. mpirun's
 * own way, a command for each rank, crashes the Open MPI 5.0.7 of Debian 13.
 */
static bool local_ranks_prepare(const struct lab_openmpi *openmpi, const struct lab_job *job,
				struct error *err)
{
	static const char *const variables[][2] = {
		{"HOST", "name"}, {"ADDRESS", "address"}, {"VHOST", "vhost"}};
	static const char script[] =
		"for name in HOST ADDRESS VHOST; do"
		" eval SUMWIRE_$name=\\$SUMWIRE_MPI_${name}_$OMPI_COMM_WORLD_RANK; "
		"done; exec \"$@\"";
	char name[64];
	json_t *host;
	size_t rank;

	json_array_foreach(job->hosts, rank, host)
		for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
			snprintf(name, sizeof(name), "SUMWIRE_MPI_%s_%zu", variables[i][0], rank);
			if (!lab_variable_set(name, rpc_text(host, variables[i][1]), err))
				return false;
		}
	return lab_openmpi_wrap_ranks(openmpi, script, err);
}

static bool has_taps(const struct lab_job *job)
{
	return !json_is_true(json_object_get(job->lab, "bypass_only"));
}

static bool words_compose(struct words *words, const char *mpirun, const struct lab_job *job,
			  bool offload, struct error *err)
{
	char adapter[PATH_MAX];

	if (offload && !lab_programs_mpi_adapter(adapter))
		return error_set(err, "the MPI adapter, " LAB_MPI_ADAPTER
				      ", was not built or installed with this sumwire; install "
				      "libopenmpi-dev and build again, or pass --no-offload");
	add(words, "%s", mpirun);
	if (has_taps(job))
		add_remote_ranks(words, job, offload ? adapter : NULL);
	else
		add_local_ranks(words, job, offload ? adapter : NULL);
	return !words->failed || error_set(err, "out of memory");
}

static bool environment_prepare(const struct lab_openmpi *openmpi, const struct lab_job *job,
				struct lab_folder *files, struct error *err)
{
	char name[LAB_ID_SIZE + 4];

	snprintf(name, sizeof(name), "%s.mpi", job->id);
	return lab_folder_file(rpc_text(job->lab, "directory"), name, files->path, err) &&
	       lab_openmpi_configure(openmpi, files->path, has_taps(job), err) &&
	       (has_taps(job) || local_ranks_prepare(openmpi, job, err)) &&
	       (mkdir(files->path, 0700) == 0 || error_set(err, "making %s: %m", files->path));
}

static bool launch(const struct lab_openmpi *openmpi, struct lab_job *job,
		   const struct words *words, struct error *err)
{
	char **command = calloc(argz_count(words->text, words->length) + 1, sizeof(*command));
	struct lab_folder files = {0};
	struct lab_job launcher = *job;

	if (!command)
		return error_set(err, "out of memory");
	argz_extract(words->text, words->length, command);
	launcher.command = command;
	launcher.launcher_files = &files;
	bool ok = environment_prepare(openmpi, job, &files, err) && lab_job_run(&launcher, err);
	free(command);
	job->exit_status = launcher.exit_status;
	return job->exit_status ? error_set(err, "mpirun ended with status %d", job->exit_status)
				: ok;
}

/* Otherwise mpirun would wait for hosts that cannot reach it. */
static bool tenants_check(const struct lab_job *job, struct error *err)
{
	json_t *first = json_array_get(job->hosts, 0), *host;
	size_t rank;

	json_array_foreach(job->hosts, rank, host)
		if (!json_equal(json_object_get(host, "tenant"), json_object_get(first, "tenant")))
			return error_set(
				err,
				"%s and %s are in VLANs that are not routed to each other; choose "
				"one tenant's hosts with --hosts",
				rpc_text(first, "name"), rpc_text(host, "name"));
	return true;
}

bool lab_mpirun(struct lab_job *job, bool offload, struct error *err)
{
	struct lab_openmpi openmpi;
	struct words words = {0};
	bool ok = tenants_check(job, err) && lab_openmpi_find(&openmpi, err) &&
		  words_compose(&words, openmpi.mpirun, job, offload, err) &&
		  launch(&openmpi, job, &words, err);

	free(words.text);
	return ok;
}
