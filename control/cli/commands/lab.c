/* The lab commands (docs/labs.md). */
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "control/cli/command.h"
#include "control/cli/script.h"
#include "control/cli/table.h"
#include "control/lab/enter.h"
#include "control/lab/job.h"
#include "control/lab/lifecycle.h"
#include "control/lab/mpirun.h"
#include "control/lab/workers.h"
#include "control/metrics/address.h"
#include "control/rpc/client.h"
#include "control/rpc/method.h"

#define DEFAULT_NAME "default"
/* Long enough for the other ranks to report which one was killed. */
#define DEFAULT_GRACE "8s"

static json_t *folder_show(const struct lab_folder *folder, struct error *err)
{
	char socket[PATH_MAX];

	if (!lab_socket_path(folder->path, LAB_SOCKET_FILE, "", socket, err))
		return NULL;
	return rpc_call(socket, "lab.show", NULL, RPC_TIMEOUT_NS, err);
}

static json_t *show(struct invocation *invocation, struct error *err)
{
	struct lab_folder folder;

	if (invocation->socket)
		return command_call(invocation, "lab.show", NULL, err);
	return lab_folder_find(invocation->lab, &folder, err) ? folder_show(&folder, err) : NULL;
}

static void print_limitation(FILE *out, json_t *lab)
{
	if (rpc_text(lab, "warning"))
		fprintf(out, "lab \"%s\" has bypass attachments only: %s\n", rpc_text(lab, "name"),
			rpc_text(lab, "warning"));
}

static void print_show(FILE *out, json_t *lab)
{
	table_print_fields(out, lab,
			   COLUMNS({"Lab", "name", COLUMN_TEXT}, {"Daemon", "pid", COLUMN_TEXT},
				   {"Directory", "directory", COLUMN_TEXT},
				   {"MTU", "mtu", COLUMN_TEXT},
				   {"Metrics", "metrics", COLUMN_TEXT}));
	print_limitation(out, lab);
	fputc('\n', out);
	table_print(out, json_object_get(lab, "hosts"),
		    COLUMNS({"HOST", "name", COLUMN_TEXT}, {"RANK", "rank", COLUMN_COUNT},
			    {"VLAN", "vlan", COLUMN_COUNT | COLUMN_IF_SET},
			    {"ADDRESS", "address", COLUMN_TEXT},
			    {"ADDRESS6", "address6", COLUMN_TEXT | COLUMN_IF_SET},
			    {"MAC", "mac", COLUMN_TEXT}, {"TAP", "iface", COLUMN_TEXT}));
}

static bool refuse_socket(struct invocation *invocation, struct error *err)
{
	if (!invocation->socket)
		return true;
	invocation->exit_status = EXIT_USAGE;
	return error_set(err, "%s takes a lab's name, not --socket", invocation->command->name);
}

static json_t *up(struct invocation *invocation, struct error *err)
{
	const char *name = rpc_text(invocation->params, "name");
	const char *workers = rpc_text(invocation->params, "workers");
	struct lab_folder folder;

	if (workers)
		setenv(WORKERS_VARIABLE, workers, true); /* for the daemon to inherit */
	if (!name)
		name = lab_chosen_name(invocation->lab);
	if (!refuse_socket(invocation, err))
		return NULL;
	struct topology *topology = script_load_topology(rpc_text(invocation->params, "topology"),
							 invocation->fabric, err);
	if (!topology)
		return NULL;
	bool ok = lab_folder_locate(name ? name : DEFAULT_NAME, &folder, err) &&
		  lab_up(&folder, topology, invocation->fabric,
			 rpc_text(invocation->params, "metrics"), err);
	topology_free(topology);

	json_t *lab = ok ? folder_show(&folder, err) : NULL;
	if (lab)
		print_limitation(stderr, lab);
	return lab;
}

static void print_up(FILE *out, json_t *lab)
{
	size_t count = json_array_size(json_object_get(lab, "hosts"));

	fprintf(out, "lab \"%s\" is up with %zu host%s\n", rpc_text(lab, "name"), count,
		count == 1 ? "" : "s");
	if (rpc_text(lab, "metrics"))
		fprintf(out, "metrics at %s\n", rpc_text(lab, "metrics"));
}

/* It asks no daemon, so one that is stuck cannot hold it up. */
static json_t *list(UNUSED struct invocation *invocation, struct error *err)
{
	size_t count;
	struct lab_folder *folders = lab_folder_list(&count, err);

	if (!folders)
		return NULL;
	json_t *labs = json_array();
	for (size_t i = 0; i < count; i++) {
		pid_t pid = lab_lock_holder(folders[i].path);

		json_array_append_new(labs, json_pack("{ss ss so? ss}", "name", folders[i].name,
						      "state", pid ? "up" : "dead", "pid",
						      pid > 0 ? json_integer(pid) : NULL,
						      "directory", folders[i].path));
	}
	free(folders);
	return rpc_result(json_pack("{so}", "labs", labs), err);
}

static void print_list(FILE *out, json_t *result)
{
	table_print(out, json_object_get(result, "labs"),
		    COLUMNS({"LAB", "name", COLUMN_TEXT}, {"STATE", "state", COLUMN_TEXT},
			    {"DAEMON", "pid", COLUMN_COUNT},
			    {"DIRECTORY", "directory", COLUMN_TEXT}));
}

static bool down_one(const struct lab_folder *folder, json_t *removed, struct error *err)
{
	json_array_append_new(removed, json_string(folder->name));
	return lab_down(folder, err);
}

/* Takes down the only lab that is up. If none is up, removes the remains of all dead ones. */
static bool down_unnamed(json_t *removed, struct error *err)
{
	struct lab_folder only;
	size_t count, dead = 0;
	struct lab_folder *folders = lab_folder_list(&count, err);
	bool ok = folders != NULL;

	for (size_t i = 0; ok && i < count; i++)
		dead += !lab_lock_holder(folders[i].path);
	if (ok && (dead == 0 || dead < count))
		ok = lab_folder_find(NULL, &only, err) && down_one(&only, removed, err);
	else
		for (size_t i = 0; ok && i < count; i++)
			ok = down_one(&folders[i], removed, err);
	free(folders);
	return ok;
}

static bool down_named(const char *name, json_t *removed, struct error *err)
{
	struct lab_folder folder;

	return lab_folder_locate(name, &folder, err) &&
	       (access(folder.path, F_OK) == 0 || lab_folder_find(name, &folder, err)) &&
	       down_one(&folder, removed, err);
}

static json_t *down(struct invocation *invocation, struct error *err)
{
	const char *name = rpc_text(invocation->params, "name");
	json_t *removed = json_array();

	if (!name)
		name = lab_chosen_name(invocation->lab);
	if (refuse_socket(invocation, err) &&
	    (name ? down_named(name, removed, err) : down_unnamed(removed, err)))
		return rpc_result(json_pack("{so}", "removed", removed), err);
	json_decref(removed);
	return NULL;
}

static void print_down(FILE *out, json_t *result)
{
	json_t *name;
	size_t i;

	json_array_foreach(json_object_get(result, "removed"), i, name)
		fprintf(out, "lab \"%s\" is down\n", json_string_value(name));
}

static void warn_unless_isolated(json_t *lab)
{
	if (!lab_is_isolated(lab))
		fprintf(stderr,
			"sumwire: warning: lab \"%s\" has no namespaces: only libsumwire reaches "
			"the "
			"fabric, and sockets use this machine's own network\n",
			rpc_text(lab, "name"));
}

static void exec_on(struct invocation *invocation, const char *name, char *const command[],
		    struct error *err)
{
	json_t *lab = show(invocation, err);
	json_t *host = lab ? lab_host_find(lab, name, err) : NULL;

	if (host && lab_enter(lab, host, NULL, err)) {
		warn_unless_isolated(lab);
		lab_execute(command, err);
	}
	json_decref(lab);
}

static json_t *exec(struct invocation *invocation, struct error *err)
{
	exec_on(invocation, rpc_text(invocation->params, "host"), invocation->trailing, err);
	return NULL;
}

static json_t *rsh(struct invocation *invocation, struct error *err)
{
	char *line = lab_words_join(invocation->trailing, err);

	if (line)
		exec_on(invocation, rpc_text(invocation->params, "host"),
			(char *[]){(char[]){"/bin/sh"}, (char[]){"-c"}, line, NULL}, err);
	free(line);
	return NULL;
}

/* `names` is NULL for all of them. */
static bool hosts_choose(json_t *lab, json_t *names, json_t *chosen, struct error *err)
{
	json_t *name;
	size_t rank;

	if (!names)
		json_array_extend(chosen, json_object_get(lab, "hosts"));
	json_array_foreach(names, rank, name) {
		json_t *host = lab_host_find(lab, json_string_value(name), err);

		if (!host)
			return false;
		for (size_t before = 0; before < rank; before++)
			if (json_array_get(chosen, before) == host)
				return error_set(err,
						 "--hosts names %s twice; a host runs one copy",
						 json_string_value(name));
		json_array_append(chosen, host);
	}
	return json_array_size(chosen) > 0 ||
	       error_set(err, "lab \"%s\" has no hosts", rpc_text(lab, "name"));
}

typedef bool job_runner(struct invocation *invocation, struct lab_job *job, struct error *err);

static bool job_launch(struct invocation *invocation, struct lab_job *job, job_runner *runner,
		       struct error *err)
{
	const char *grace = rpc_text(invocation->params, "grace");

	if (!units_parse_duration(grace ? grace : DEFAULT_GRACE, &job->grace_ns, err) ||
	    !hosts_choose(job->lab, json_object_get(invocation->params, "hosts"), job->hosts, err))
		return false;
	json_t *granted = command_call(invocation, "lab.job", NULL, err);
	if (!granted)
		return false;
	job->id = rpc_text(granted, "id");
	job->port = rpc_integer(granted, "port");
	bool ok = runner(invocation, job, err);
	json_decref(granted);
	return ok;
}

static json_t *job_command(struct invocation *invocation, job_runner *runner, struct error *err)
{
	struct lab_job job = {.lab = show(invocation, err),
			      .hosts = json_array(),
			      .command = invocation->trailing};
	bool ok = job.lab && job_launch(invocation, &job, runner, err);

	json_decref(job.hosts);
	json_decref(job.lab);
	return ok ? json_null() : NULL;
}

static bool run_copies(UNUSED struct invocation *invocation, struct lab_job *job, struct error *err)
{
	warn_unless_isolated(job->lab);
	return lab_job_run(job, err);
}

static json_t *run(struct invocation *invocation, struct error *err)
{
	return job_command(invocation, run_copies, err);
}

static bool run_mpi(struct invocation *invocation, struct lab_job *job, struct error *err)
{
	bool offload = !json_object_get(invocation->params, "no-offload");
	bool report = json_object_get(invocation->params, "report");
	bool ok = (!report || lab_variable_set("SUMWIRE_MPI_REPORT", "1", err)) &&
		  lab_mpirun(job, offload, err);

	invocation->exit_status = job->exit_status;
	return ok;
}

static json_t *mpirun(struct invocation *invocation, struct error *err)
{
	return job_command(invocation, run_mpi, err);
}

static bool check_lab_name(UNUSED const char *key, const char *text, struct error *err)
{
	return name_check("lab", text, err);
}

static bool check_workers(UNUSED const char *key, const char *text, struct error *err)
{
	return workers_parse("--workers", text, &(uint64_t){0}, err);
}

static bool check_metrics(UNUSED const char *key, const char *text, struct error *err)
{
	return metrics_address_parse(text, &(union metrics_address){0}, err) ||
	       error_wrap(err, "--metrics");
}

static bool check_duration(UNUSED const char *key, const char *text, struct error *err)
{
	return units_parse_duration(text, &(uint64_t){0}, err);
}

#define HOST_ARGUMENT \
	{ \
		.name = "HOST", .key = "host", .help = "a host of the lab, such as h1", \
		.check = command_check_name \
	}
#define HOSTS_OPTION \
	{ \
		.name = "hosts", .value = "h1,h2", \
		.help = "only these hosts, ranked in this order", .kind = WORD_LIST, \
		.check = command_check_name \
	}

const struct command lab_commands[] = {
	{
		.name = "lab up",
		.summary = "Start a lab, and return when it is ready",
		.details =
			"Each host is a network namespace with a tap and a vhost socket. Nothing "
			"outside\nthe lab changes, and it needs no root.\n",
		.arguments = WORDS({.name = "TOPOLOGY",
				    .key = "topology",
				    .help = "a YAML file, or a preset such as star:hosts=8"}),
		.options = WORDS(
			{.name = "name",
			 .value = "NAME",
			 .help = "the lab's name; default: $SUMWIRE_LAB, or \"" DEFAULT_NAME "\"",
			 .check = check_lab_name},
			{.name = "workers",
			 .value = "N",
			 .help = WORKERS_HELP,
			 .check = check_workers},
			{.name = "metrics",
			 .value = METRICS_OPTION_VALUE,
			 .help = METRICS_OPTION_HELP,
			 .check = check_metrics}),
		.fabric_options = true,
		.run = up,
		.print = print_up,
	},
	{
		.name = "lab exec",
		.summary = "Run a command on one host",
		.details = "The command takes the place of sumwire, so input, signals and the exit "
			   "status\nare its own.\n",
		.arguments = WORDS(HOST_ARGUMENT),
		.trailing = true,
		.run = exec,
	},
	{
		.name = "lab run",
		.summary = "Run one copy of a command on each host",
		.details = "Each copy gets RANK, WORLD_SIZE, LOCAL_RANK, MASTER_ADDR, MASTER_PORT "
			   "and\n"
			   "SUMWIRE_JOB, and rank 0 gets the input. It fails if any copy fails.\n",
		.options = WORDS(HOSTS_OPTION,
				 {.name = "grace",
				  .value = "TIME",
				  .help = "how long the others may go on after a copy fails; "
					  "default " DEFAULT_GRACE,
				  .check = check_duration}),
		.trailing = true,
		.run = run,
	},
	{
		.name = "lab mpirun",
		.summary = "Run an MPI program with one rank on each host",
		.details = "Open MPI starts the ranks, and the switches compute their collectives. "
			   "The exit\n"
			   "status is mpirun's. Its own options may stand before the program, "
			   "after --.\n",
		.options =
			WORDS(HOSTS_OPTION,
			      {.name = "no-offload",
			       .help = "leave all collectives to Open MPI",
			       .kind = WORD_SET},
			      {.name = "report",
			       .help = "tell at the end what was offloaded, what was not and why",
			       .kind = WORD_SET}),
		.trailing = true,
		.run = mpirun,
	},
	{
		.name = "lab rsh",
		.summary = "Run a line of shell on one host, for launchers that expect ssh",
		.details = "The command's words are joined by spaces and given to sh.\n",
		.arguments = WORDS(HOST_ARGUMENT),
		.trailing = true,
		.run = rsh,
	},
	{.name = "lab list", .summary = "List your labs", .run = list, .print = print_list},
	{.name = "lab show", .summary = "Show a lab's hosts", .run = show, .print = print_show},
	{
		.name = "lab down",
		.summary = "End a lab and the commands that run in it",
		.details = "It also removes what is left of a lab whose daemon has died.\n",
		.options = WORDS({.name = "name",
				  .value = "NAME",
				  .help = "the same as --lab",
				  .check = check_lab_name}),
		.run = down,
		.print = print_down,
	},
	{0},
};
