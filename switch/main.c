/* sumwired: starts the parts of the live driver in order, runs the control loop, and ends them. */

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/lab/directory.h"
#include "control/lab/folder_watch.h"
#include "control/metrics/endpoint.h"
#include "switch/arguments.h"
#include "switch/cluster/cluster.h"
#include "switch/dpdk/eal.h"
#include "switch/rpc/apply.h"
#include "switch/rpc/methods.h"
#include "switch/rpc/watch.h"
#include "switch/state/state.h"

#define EXIT_USAGE 2

struct daemon {
	struct topology *topology;
	struct lab_hosts *hosts; /* only in a lab */
	struct state *state;     /* only outside one */
	struct event_base *loop;
	struct event *signals;
	char socket[PATH_MAX];
	struct rpc_server *server;
	struct metrics_endpoint *metrics;
	bool has_eal;
	struct pools pools;
	struct live *live;
	struct apply_service apply;
	struct watch_service *watch;
	struct cluster *cluster;
	struct lab_folder_watch *folder_watch;
};

/* Each vhost peer takes half a dozen descriptors. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static void on_signal(int fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;
	struct signalfd_siginfo signal;

	if (read(fd, &signal, sizeof(signal)) == sizeof(signal) && signal.ssi_signo == SIGHUP &&
	    daemon->state)
		cluster_reload(daemon->cluster);
	else
		event_base_loopbreak(daemon->loop);
}

/*
 * Threads inherit the mask. A signal that arrives during start-up stays pending until the loop
 * runs.
 */
static bool start_loop(struct daemon *daemon, const struct arguments *arguments, struct error *err)
{
	sigset_t taken;
	int fd;

	sigemptyset(&taken);
	sigaddset(&taken, SIGTERM);
	sigaddset(&taken, SIGINT);
	/* It ends a lab, but not under nohup. A blocked signal is kept although it is ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN || !arguments->lab_directory)
		sigaddset(&taken, SIGHUP);
	sigprocmask(SIG_BLOCK, &taken, NULL);
	fd = signalfd(-1, &taken, SFD_CLOEXEC);
	daemon->loop = event_base_new();
	if (fd >= 0 && daemon->loop)
		daemon->signals =
			event_new(daemon->loop, fd, EV_READ | EV_PERSIST, on_signal, daemon);
	return (daemon->signals && event_add(daemon->signals, NULL) == 0) ||
	       error_set(err, "cannot start the control loop: %m");
}

static bool choose_part(struct topology *topology, const struct arguments *arguments,
			struct error *err)
{
	uint32_t index;

	if (!topology->daemon_count && !arguments->daemon)
		return true;
	if (arguments->lab_directory)
		return error_set(
			err, "the topology has daemons, and a lab is one; remove \"daemons\", or "
			     "run `sumwired FILE --daemon NAME` on each machine");
	if (!arguments->daemon)
		return error_set(err, "%s has daemons; say which this is, as in --daemon %s",
				 arguments->topology, topology->daemons[0].name);
	if (!topology_find_daemon(topology, arguments->daemon, &index, err))
		return error_wrap(err, "%s", arguments->topology);
	if (topology->node_count > topology->switch_count)
		return error_set(err,
				 "%s has hosts, which only a lab can hold, and daemons; give the "
				 "switches ports instead of hosts",
				 arguments->topology);
	topology->here = &topology->daemons[index];
	return true;
}

static bool create_hosts(struct daemon *daemon, const struct arguments *arguments,
			 struct error *err)
{
	const struct topology *topology = daemon->topology;

	if (arguments->lab_directory) {
		daemon->hosts = lab_hosts_create(arguments->lab_directory, topology, err);
		return daemon->hosts != NULL;
	}
	if (topology->nodes[topology->node_count - 1].kind == NODE_HOST)
		return error_set(err,
				 "%s has hosts, which only a lab can hold; run `sumwire lab up %s`",
				 arguments->topology, arguments->topology);
	return true;
}

static bool start_server(struct daemon *daemon, const struct arguments *arguments,
			 struct error *err)
{
	const struct topology_daemon *here = daemon->topology->here;

	if (arguments->socket)
		snprintf(daemon->socket, sizeof(daemon->socket), "%s", arguments->socket);
	else if (here && here->socket[0])
		snprintf(daemon->socket, sizeof(daemon->socket), "%s", here->socket);
	else if (arguments->lab_directory ? !lab_folder_file(arguments->lab_directory,
							     LAB_SOCKET_FILE, daemon->socket, err)
					  : !lab_default_socket(daemon->socket, err))
		return false;
	daemon->server = rpc_server_create(daemon->loop, daemon->socket, err);
	return daemon->server != NULL;
}

static bool start_metrics(struct daemon *daemon, const struct arguments *arguments,
			  struct error *err)
{
	if (arguments->metrics.any.sa_family == AF_UNSPEC)
		return true;
	daemon->metrics = metrics_endpoint_create(daemon->loop, &arguments->metrics,
						  rpc_server_dispatcher(daemon->server), err);
	return daemon->metrics != NULL;
}

static bool load_state(struct daemon *daemon, const struct arguments *arguments, struct error *err)
{
	if (daemon->hosts)
		return true;
	daemon->state = state_create(daemon->socket, arguments->topology, arguments->options,
				     daemon->topology, err);
	return daemon->state != NULL;
}

static bool start_fabric(struct daemon *daemon, const struct arguments *arguments,
			 struct error *err)
{
	struct pool_sizes sizes = live_pool_sizes(daemon->topology, arguments->workers);
	struct workers_config workers = {
		.count = arguments->workers,
		.is_pinned = eal_names_lcores(arguments->eal_count, arguments->eal),
	};

	daemon->has_eal = eal_start(arguments->eal_count, arguments->eal, err);
	if (!daemon->has_eal ||
	    (workers.is_pinned && !eal_worker_cpus(workers.count, workers.cpus, err)) ||
	    !pools_create(&daemon->pools, &sizes, err))
		return false;
	daemon->live = live_start(daemon->loop, daemon->topology, daemon->hosts,
				  daemon->state ? state_taps(daemon->state) : NULL, &daemon->pools,
				  &workers, err);
	return daemon->live != NULL;
}

static bool serve_methods(struct daemon *daemon, const struct arguments *arguments,
			  struct error *err)
{
	struct running *running = live_running(daemon->live);

	daemon->apply = (struct apply_service){.running = running, .options = arguments->options};
	return methods_add(rpc_server_dispatcher(daemon->server), running, err) &&
	       rpc_server_add(daemon->server, apply_methods, &daemon->apply, err);
}

static bool serve_lab(struct daemon *daemon, struct error *err)
{
	daemon->folder_watch = lab_folder_watch_create(daemon->loop, daemon->hosts, err);
	return daemon->folder_watch && lab_hosts_serve(daemon->hosts, daemon->server,
						       metrics_endpoint_url(daemon->metrics), err);
}

static bool daemon_start(struct daemon *daemon, const struct arguments *arguments,
			 struct error *err)
{
	raise_descriptor_limit();
	daemon->topology = script_load_topology(arguments->topology, arguments->options, err);
	return daemon->topology && choose_part(daemon->topology, arguments, err) &&
	       start_loop(daemon, arguments, err) && create_hosts(daemon, arguments, err) &&
	       start_server(daemon, arguments, err) && start_metrics(daemon, arguments, err) &&
	       load_state(daemon, arguments, err) && start_fabric(daemon, arguments, err) &&
	       serve_methods(daemon, arguments, err) &&
	       (daemon->watch = watch_serve(daemon->live, daemon->server, err)) &&
	       (daemon->cluster = cluster_start(daemon->loop, daemon->live, daemon->server,
						daemon->state, err)) &&
	       (daemon->hosts ? serve_lab(daemon, err)
			      : state_restore(daemon->state, daemon->loop, daemon->live,
					      daemon->server, err));
}

/* Stops whatever has been started. */
static void daemon_stop(struct daemon *daemon)
{
	/* While the socket still keeps another daemon from starting. */
	if (daemon->state)
		state_destroy(daemon->state);
	if (daemon->folder_watch)
		lab_folder_watch_destroy(daemon->folder_watch);
	if (daemon->metrics)
		metrics_endpoint_destroy(daemon->metrics);
	if (daemon->server)
		rpc_server_destroy(daemon->server);
	if (daemon->cluster)
		cluster_stop(daemon->cluster);
	if (daemon->watch)
		watch_destroy(daemon->watch);
	apply_service_free(&daemon->apply);
	if (daemon->live)
		live_stop(daemon->live);
	/*
	 * Pools in the EAL's memory are left to it: freeing them would zero, and so fault in, every
	 * buffer.
	 */
	if (!eal_has_user_arguments())
		pools_destroy(&daemon->pools);
	if (daemon->has_eal)
		eal_stop();
	if (daemon->signals)
		event_free(daemon->signals);
	if (daemon->loop)
		event_base_free(daemon->loop);
	if (daemon->hosts)
		lab_hosts_destroy(daemon->hosts);
	if (daemon->topology)
		topology_free(daemon->topology);
}

/* Writes to --ready-fd. False if its reader has exited. */
static bool tell_starter(const struct arguments *arguments, const char *text)
{
	bool told;

	if (arguments->ready_fd < 0)
		return true;
	told = dprintf(arguments->ready_fd, "%s\n", text) >= 0;
	close(arguments->ready_fd);
	return told;
}

static int fail(const struct arguments *arguments, const struct error *err, int status)
{
	fprintf(stderr, "sumwired: %s\n", err->text);
	if (status == EXIT_USAGE)
		fprintf(stderr, "Try `sumwired --help`.\n");
	tell_starter(arguments, err->text);
	return status;
}

static int run(const struct arguments *arguments)
{
	struct daemon daemon = {0};
	struct error err;
	bool started = daemon_start(&daemon, arguments, &err);

	if (started) {
		cluster_run_script(daemon.cluster);
		printf("sumwired: ready; control socket %s\n", daemon.socket);
		if (daemon.metrics)
			printf("sumwired: metrics at %s\n", metrics_endpoint_url(daemon.metrics));
		fflush(stdout);
		if (!tell_starter(arguments, "ready") && daemon.folder_watch)
			lab_folder_watch_end_lab(daemon.folder_watch, "its `lab up` was killed");
		event_base_dispatch(daemon.loop);
	}
	daemon_stop(&daemon);
	return started ? EXIT_SUCCESS : fail(arguments, &err, EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct arguments arguments;
	struct error err;
	int status = EXIT_SUCCESS;

	signal(SIGPIPE, SIG_IGN);
	if (!arguments_parse(argc, argv, &arguments, &err))
		status = fail(&arguments, &err, EXIT_USAGE);
	else if (arguments.help)
		arguments_print_help();
	else if (arguments.version)
		printf("sumwired %s\n", SUMWIRE_VERSION);
	else
		status = run(&arguments);
	json_decref(arguments.options);
	return status;
}
