#include "control/lab/processes.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/lab/directory.h"

#define DAEMON_GRACE_S 15
#define KILL_TIMEOUT_S 15

struct lab_mark lab_mark(const char *variable, const char *id)
{
	struct lab_mark mark;

	snprintf(mark.text, sizeof(mark.text), "%s=%s", variable, id);
	return mark;
}

static bool has_field(pid_t pid, const char *file, char separator, const char *wanted)
{
	char path[64];
	char *field = NULL;
	size_t size = 0;
	bool found = false;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	FILE *stream = fopen(path, "re");
	if (!stream)
		return false;
	for (ssize_t length; !found && (length = getdelim(&field, &size, separator, stream)) > 0;) {
		field[length - 1] = '\0';
		found = strcmp(field, wanted) == 0;
	}
	free(field);
	fclose(stream);
	return found;
}

/* A command can clear its environment, and the system can forbid mounts; seldom both. */
static bool is_marked(pid_t pid, const struct lab_mark *mark)
{
	return has_field(pid, "environ", '\0', mark->text) ||
	       has_field(pid, "mountinfo", ' ', mark->text);
}

static bool send_signal(int pidfd, int signal)
{
	bool sent = pidfd_send_signal(pidfd, signal, NULL, 0) == 0;

	if (signal == SIGTERM)
		pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
	return sent;
}

/* Returns one of the processes that were signalled, or 0. */
static pid_t signal_marked(DIR *proc, const struct lab_mark *mark, int signal)
{
	pid_t signalled = 0;

	rewinddir(proc);
	for (const struct dirent *entry; (entry = readdir(proc));) {
		pid_t pid = strtol(entry->d_name, NULL, 10);
		int pidfd = pid > 0 && pid != getpid() ? pidfd_open(pid, 0) : -1;

		if (pidfd < 0)
			continue;
		if (is_marked(pid, mark) && send_signal(pidfd, signal))
			signalled = pid;
		close(pidfd);
	}
	return signalled;
}

/* Looks again and again, since they may fork meanwhile. Returns one that remains, or 0. */
static pid_t signal_until_gone(DIR *proc, const struct lab_mark *mark, int signal, int timeout_s)
{
	uint64_t deadline_ns = clock_now_ns() + timeout_s * NS_PER_S;
	pid_t left;

	while ((left = signal_marked(proc, mark, signal)) && clock_now_ns() < deadline_ns)
		usleep(10000);
	return left;
}

bool lab_processes_end(struct lab_mark mark, struct error *err)
{
	DIR *proc = opendir("/proc");

	if (!proc)
		return error_set(err, "/proc: %m");
	pid_t left = signal_marked(proc, &mark, SIGTERM);
	if (left)
		left = signal_until_gone(proc, &mark, 0, LAB_TERM_GRACE_S);
	if (left)
		left = signal_until_gone(proc, &mark, SIGKILL, KILL_TIMEOUT_S);
	closedir(proc);
	return !left ||
	       error_set(err, "process %d is still there %d s after SIGKILL", left, KILL_TIMEOUT_S);
}

static bool ends_on(int pidfd, int signal, int timeout_s)
{
	struct pollfd end = {.fd = pidfd, .events = POLLIN};

	send_signal(pidfd, signal);
	return TEMP_FAILURE_RETRY(poll(&end, 1, timeout_s * 1000)) == 1;
}

bool lab_daemon_end(const char *directory, struct error *err)
{
	pid_t pid = lab_lock_holder(directory);

	if (pid == 0)
		return true;
	if (pid < 0)
		return error_set(err, "its daemon is in another pid namespace; run this there");
	int pidfd = pidfd_open(pid, 0);
	if (pidfd < 0)
		return errno == ESRCH || error_set(err, "its daemon, process %d: %m", pid);
	bool ended = lab_lock_holder(directory) != pid || ends_on(pidfd, SIGTERM, DAEMON_GRACE_S) ||
		     ends_on(pidfd, SIGKILL, KILL_TIMEOUT_S);
	close(pidfd);
	return ended || error_set(err, "its daemon, process %d, is still there %d s after SIGKILL",
				  pid, KILL_TIMEOUT_S);
}

struct lab_end_text lab_end_text(int wait_status)
{
	const char *name = WIFSIGNALED(wait_status) ? sigabbrev_np(WTERMSIG(wait_status)) : NULL;
	struct lab_end_text end;

	if (WIFEXITED(wait_status))
		snprintf(end.text, sizeof(end.text), "exited with status %d",
			 WEXITSTATUS(wait_status));
	else if (name)
		snprintf(end.text, sizeof(end.text), "was killed by SIG%s", name);
	else
		snprintf(end.text, sizeof(end.text), "was killed by signal %d",
			 WTERMSIG(wait_status));
	return end;
}
