#include "control/lab/mpirun.h"

#include <argz.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/lab/enter.h"
#include "control/lab/programs.h"
#include "control/rpc/method.h"

/* Set as environment variables, so that the user's own variables and options win. */
static const char *const defaults[][2] = {
	{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
	{"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
	/* The hosts share this machine's cores. */
	{"OMPI_MCA_mpi_yield_when_idle", "1"},
	{"OMPI_MCA_hwloc_base_binding_policy", "none"},
	{"OMPI_MCA_rmaps_base_oversubscribe", "1"},
	{"OMPI_MCA_rtc_hwloc_vmhole", "none"},
	/*
	 * Linux shares cores between sessions, so a session for each rank would starve the switch.
	 */
	{"OMPI_MCA_orte_leave_session_attached", "1"},
	/* The machine's RDMA devices would bypass the fabric. */
	{"OMPI_MCA_pml", "ob1"},
	{"OMPI_MCA_btl", "self,vader,tcp"},
	{"OMPI_MCA_osc", "sm,pt2pt"},
	{"OMPI_MCA_plm", "rsh"},
	{"OMPI_MCA_plm_rsh_agent", "sumwire lab rsh"},
	{"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
	/* Ask neither a batch system nor DNS about the lab's hosts. */
	{"OMPI_MCA_ras", "^slurm,gridengine,tm,lsf"},
	{"OMPI_MCA_if_base_do_not_resolve", "1"},
	{"OMPI_MCA_orte_keep_fqdn_hostnames", "1"},
	{"OMPI_MCA_regx", "naive"},
};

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

static void add_variable(struct words *words, const char *name, const char *value)
{
	add(words, "-x");
	add(words, "%s=%s", name, value);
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

/*
 * Without taps no host can reach mpirun. So all ranks run beside it, each with its host's socket.
 */
static void add_local_ranks(struct words *words, const struct lab_job *job, const char *adapter)
{
	json_t *host;
	size_t rank;

	fprintf(stderr,
		"sumwire: warning: lab \"%s\" has no taps: only offloaded collectives reach the "
		"fabric, and MPI's own messages use shared memory\n",
		rpc_text(job->lab, "name"));
	json_array_foreach(job->hosts, rank, host) {
		if (rank > 0)
			add(words, ":");
		add(words, "-n");
		add(words, "1");
		add_variable(words, "SUMWIRE_HOST", rpc_text(host, "name"));
		add_variable(words, "SUMWIRE_ADDRESS", rpc_text(host, "address"));
		add_variable(words, "SUMWIRE_VHOST", rpc_text(host, "vhost"));
		add_program(words, job, adapter);
	}
}

static bool is_in_path(const char *program)
{
	const char *list = getenv("PATH");
	char path[PATH_MAX];

	for (const char *at = list ? list : "/bin:/usr/bin", *end; *at; at = end + (*end == ':')) {
		end = strchrnul(at, ':');
		snprintf(path, sizeof(path), "%.*s/%s", (int)(end - at), at, program);
		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

static bool words_compose(struct words *words, const struct lab_job *job, bool offload,
			  struct error *err)
{
	/* On Debian the plain name may be MPICH's. */
	const char *mpirun = is_in_path("mpirun.openmpi") ? "mpirun.openmpi" : "mpirun";
	char adapter[PATH_MAX];

	if (!is_in_path(mpirun))
		return error_set(err, "mpirun is not in PATH; install Open MPI (openmpi-bin)");
	if (offload && !lab_programs_mpi_adapter(adapter))
		return error_set(err, "the MPI adapter, " LAB_MPI_ADAPTER
				      ", was not built or installed with this sumwire; install "
				      "libopenmpi-dev and build again, or pass --no-offload");
	add(words, "%s", mpirun);
	if (json_is_true(json_object_get(job->lab, "bypass_only")))
		add_local_ranks(words, job, offload ? adapter : NULL);
	else
		add_remote_ranks(words, job, offload ? adapter : NULL);
	return !words->failed || error_set(err, "out of memory");
}

/* Open MPI names its files after hosts, whose names all labs share. So each job has a folder. */
static bool environment_prepare(const struct lab_job *job, struct lab_folder *files,
				struct error *err)
{
	char name[LAB_ID_SIZE + 4];

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		if (!getenv(defaults[i][0]) &&
		    !lab_variable_set(defaults[i][0], defaults[i][1], err))
			return false;
	snprintf(name, sizeof(name), "%s.mpi", job->id);
	return lab_folder_file(rpc_text(job->lab, "directory"), name, files->path, err) &&
	       lab_variable_set("OMPI_MCA_orte_tmpdir_base", files->path, err) &&
	       lab_variable_set("OMPI_MCA_btl_vader_backing_directory", files->path, err) &&
	       (mkdir(files->path, 0700) == 0 || error_set(err, "making %s: %m", files->path));
}

static bool launch(struct lab_job *job, const struct words *words, struct error *err)
{
	char **command = calloc(argz_count(words->text, words->length) + 1, sizeof(*command));
	struct lab_folder files = {0};
	struct lab_job launcher = *job;

	if (!command)
		return error_set(err, "out of memory");
	argz_extract(words->text, words->length, command);
	launcher.command = command;
	launcher.launcher_files = &files;
	bool ok = environment_prepare(job, &files, err) && lab_job_run(&launcher, err);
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
	struct words words = {0};
	bool ok = tenants_check(job, err) && words_compose(&words, job, offload, err) &&
		  launch(job, &words, err);

	free(words.text);
	return ok;
}
