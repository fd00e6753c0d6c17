#include "control/lab/lifecycle.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/countdown.h"
#include "control/lab/guard.h"
#include "control/lab/names.h"
#include "control/lab/processes.h"
#include "control/lab/programs.h"
#include "control/lab/size.h"
#include "control/topology/json.h"

#define TOPOLOGY_FILE "topology.json"
#define READY_FD 3
#define READY_TIMEOUT_S 45
#define CLAIM_TIMEOUT_S 60

/* The descriptors that a guard is given, in this order. */
enum {
	GUARDED_CLAIM,
	GUARDED_DAEMON,
};

struct start {
	char directory[PATH_MAX], topology[PATH_MAX], log[PATH_MAX];
	const json_t *options;
	const char *metrics;
	const struct lab_guard *guard;
	pid_t daemon;
};

/* The daemon reads a copy, so it runs what was checked, also if the source was a pipe. */
static bool topology_save(const struct topology *topology, const char *path, struct error *err)
{
	json_t *document = topology_to_json(topology);
	bool ok = json_dump_file(document, path, JSON_INDENT(2)) == 0 ||
		  error_set(err, "writing %s: %m", path);

	json_decref(document);
	return ok;
}

static bool redirect(int fd, const char *path, int flags)
{
	int opened = open(path, flags, 0600);

	return opened >= 0 && dup2(opened, fd) == fd;
}

/* In a session of its own, and with none of our descriptors: whoever reads our output gets EOF. */
static bool detach(const char *log)
{
	sigset_t none;

	setsid();
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (!redirect(STDIN_FILENO, "/dev/null", O_RDONLY) ||
	    !redirect(STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_APPEND) ||
	    dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
		return false;
	closefrom(READY_FD + 1);
	return true;
}

/* The child hands its own pidfd to the guard, since the parent may be killed at any time. */
static _Noreturn void daemon_exec(struct start *start, int ready)
{
	/* Neither of the last two can change, so they must override an applied file too. */
	const char *const options[][2] = {
		{"--lab-dir", start->directory},
		{"--ready-fd", "3"},
		{"--metrics", start->metrics},
		{"--mtu", json_string_value(json_object_get(start->options, "mtu"))},
		{"--seed", json_string_value(json_object_get(start->options, "seed"))},
	};
	char *argv[2 * ARRAY_SIZE(options) + 3] = {lab_programs_daemon(), start->topology};
	int self = pidfd_open(getpid(), 0);

	for (size_t i = 0, count = 2; i < ARRAY_SIZE(options); i++)
		for (size_t word = 0; options[i][1] && word < 2; word++)
			argv[count++] = (char *)options[i][word];
	if (argv[0] && self >= 0 && lab_guard_give(start->guard, self, &(struct error){0}) &&
	    dup2(ready, READY_FD) == READY_FD) {
		ready = READY_FD;
		if (fcntl(ready, F_SETFD, 0) == 0 && detach(start->log))
			execvp(argv[0], argv);
	}
	dprintf(ready, "starting sumwired: %m; install it beside sumwire or on PATH\n");
	_exit(EXIT_FAILURE);
}

static bool daemon_spawn(struct start *start, int ready, struct error *err)
{
	start->daemon = fork();
	if (start->daemon == 0)
		daemon_exec(start, ready);
	return start->daemon > 0 || error_set(err, "starting sumwired: %m");
}

/* Quotes the end of the log, which is about to be removed with the folder. */
static void explain_death(const struct start *start, int wait_status, struct error *err)
{
	char tail[ERROR_TEXT_SIZE / 2] = "";
	int log = open(start->log, O_RDONLY | O_CLOEXEC);

	if (log >= 0) {
		off_t from = lseek(log, 0, SEEK_END) - (off_t)(sizeof(tail) - 1);
		ssize_t length = pread(log, tail, sizeof(tail) - 1, MAX(from, 0));

		if (length > 0 && tail[length - 1] == '\n')
			tail[length - 1] = '\0';
		close(log);
	}
	error_format(err, "sumwired %s before it was ready%s%s", lab_end_text(wait_status).text,
		     *tail ? ": " : "", tail);
}

static bool daemon_await(const struct start *start, int ready, struct error *err)
{
	struct countdown timeout = countdown_start(READY_TIMEOUT_S * NS_PER_S);
	char text[ERROR_TEXT_SIZE + 1] = "";
	int wait_status = 0;

	bool answered = countdown_poll(&timeout, ready, POLLIN);
	ssize_t length = answered ? read(ready, text, sizeof(text) - 1) : 0;
	if (strcmp(text, "ready\n") == 0)
		return true;
	/* It is our child, so the pid is its own until we have waited. */
	kill(start->daemon, SIGKILL);
	waitpid(start->daemon, &wait_status, 0);
	if (!answered)
		return error_set(err, "sumwired was not ready after %d s", READY_TIMEOUT_S);
	if (length > 0)
		return error_set(err, "%.*s", (int)length - (text[length - 1] == '\n'), text);
	explain_death(start, wait_status, err);
	return false;
}

static bool daemon_start(const struct lab_folder *folder, const struct topology *topology,
			 const json_t *options, const char *metrics, const struct lab_guard *guard,
			 struct error *err)
{
	struct start start = {.options = options, .metrics = metrics, .guard = guard};
	char socket[PATH_MAX];
	int ready[2];

	memcpy(start.directory, folder->path, sizeof(start.directory));
	if (!lab_socket_path(folder->path, LAB_SOCKET_FILE, "", socket, err) ||
	    !lab_folder_file(folder->path, TOPOLOGY_FILE, start.topology, err) ||
	    !lab_folder_file(folder->path, LAB_LOG_FILE, start.log, err) ||
	    !topology_save(topology, start.topology, err))
		return false;
	if (pipe2(ready, O_CLOEXEC) != 0)
		return error_set(err, "starting sumwired: %m");
	bool ok = daemon_spawn(&start, ready[1], err);
	close(ready[1]);
	ok = ok && daemon_await(&start, ready[0], err);
	close(ready[0]);
	return ok;
}

/* If `lab down` runs on one of the hosts, it and its guard have the mark too, and are spared. */
static bool commands_end(const struct lab_folder *folder, pid_t spared, struct error *err)
{
	char id[LAB_ID_SIZE];

	return !lab_lock_id(folder->path, id) ||
	       lab_processes_end(lab_mark(LAB_ID_VARIABLE, id), spared, err);
}

/* The daemon goes first, since no command can start without it. */
static bool take_down(const struct lab_folder *folder, pid_t spared, struct error *err)
{
	return lab_daemon_end(folder->path, err) && commands_end(folder, spared, err) &&
	       lab_folder_remove(folder, err);
}

/* For a parent that died between creating the folder and handing it to the guard. */
static void remove_if_empty(const struct lab_folder *folder)
{
	if (access(folder->path, F_OK) == 0 && lab_folder_claim(folder, 1, &(struct error){0}) >= 0)
		rmdir(folder->path);
}

static void clean_up(const void *named, const int fds[LAB_GUARD_FDS_MAX], pid_t parent)
{
	struct lab_folder claimed;

	/* A daemon that is still starting does not hold the lock yet. */
	if (fds[GUARDED_DAEMON] >= 0)
		lab_daemon_end_by_pidfd(fds[GUARDED_DAEMON]);
	if (fds[GUARDED_CLAIM] < 0)
		remove_if_empty(named);
	else if (lab_folder_of_descriptor(fds[GUARDED_CLAIM], &claimed))
		take_down(&claimed, parent, &(struct error){0});
}

/* Returns the claim, or -1. Either way the guard is running, unless its pid is 0. */
static int claim_guarded(const struct lab_folder *folder, struct lab_guard *guard,
			 struct error *err)
{
	if (!lab_guard_start(guard, clean_up, folder, err)) {
		guard->pid = 0;
		return -1;
	}
	lab_guard_catch_signals(guard);
	return lab_folder_claim(folder, CLAIM_TIMEOUT_S, err);
}

static bool up_claimed(const struct lab_folder *folder, int claim, const struct topology *topology,
		       const json_t *options, const char *metrics, const struct lab_guard *guard,
		       struct error *err)
{
	if (lab_lock_holder(folder->path))
		return error_set(err,
				 "it is already up; pass --name for another, or run "
				 "\"sumwire lab down --lab %s\"",
				 folder->name);
	/* A daemon of this name may have been killed. */
	return lab_guard_give(guard, claim, err) && commands_end(folder, guard->pid, err) &&
	       lab_folder_empty(folder, err) &&
	       daemon_start(folder, topology, options, metrics, guard, err);
}

/* The caller has printed its result by now, and that too can fail or be interrupted. */
static void keep_on_success(int status, void *guard)
{
	sigset_t all;

	if (status != EXIT_SUCCESS) {
		lab_guard_finish(guard);
		return;
	}
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	lab_guard_dismiss(guard);
}

bool lab_up(const struct lab_folder *folder, const struct topology *topology, const json_t *options,
	    const char *metrics, struct error *err)
{
	static struct lab_guard guard;
	bool fits = lab_size_check(topology, err) && lab_names_check(topology, err);
	int claim = fits ? claim_guarded(folder, &guard, err) : -1;
	bool ok = claim >= 0 && up_claimed(folder, claim, topology, options, metrics, &guard, err);

	if (claim >= 0)
		close(claim);
	if (guard.pid)
		on_exit(keep_on_success, &guard);
	return ok || error_wrap(err, "lab \"%s\"", folder->name);
}

bool lab_down(const struct lab_folder *folder, struct error *err)
{
	struct lab_guard guard;

	/* One of the commands may be the shell that we were typed into. */
	signal(SIGHUP, SIG_IGN);

	int claim = claim_guarded(folder, &guard, err);
	bool ok = claim >= 0 && lab_guard_give(&guard, claim, err) &&
		  take_down(folder, guard.pid, err);

	if (claim >= 0)
		close(claim);
	if (guard.pid) {
		lab_guard_dismiss(&guard);
		lab_guard_finish(&guard);
	}
	return ok || error_wrap(err, "lab \"%s\"", folder->name);
}
