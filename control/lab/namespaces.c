#include "control/lab/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/lab/interfaces.h"
#include "control/lab/neighbours.h"

/*
 * A process cannot leave a user namespace, nor come back from there to the machine's network. So a
 * child makes each attempt. It shares this struct and the descriptor table with the daemon.
 */
struct attempt {
	const struct topology *topology;
	bool as_user, with_taps;

	struct lab_namespaces made;
	uint32_t hosts_made;
	bool succeeded;
	struct error err;
};

static bool proc_write(const char *path, const char *text, struct error *err)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool ok = (fd >= 0 && write(fd, text, strlen(text)) >= 0) || error_set(err, "%s: %m", path);

	if (fd >= 0)
		close(fd);
	return ok;
}

static bool hold(const char *path, int *fd, struct error *err)
{
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	return *fd >= 0 || error_set(err, "%s: %m", path);
}

static bool unshare_as(const char *what, int flags, struct error *err)
{
	if (unshare(flags) == 0)
		return true;
	if (errno == ENOSPC)
		return error_set(
			err, "creating a %s namespace: a limit in /proc/sys/user is reached", what);
	return error_set(err, "creating a %s namespace: %m", what);
}

/* The user keeps their ids, so files, $HOME and programs that refuse root behave as outside. */
static bool user_create(int *fd, struct error *err)
{
	char uids[32], gids[32];

	snprintf(uids, sizeof(uids), "%u %u 1", geteuid(), geteuid());
	snprintf(gids, sizeof(gids), "%u %u 1", getegid(), getegid());
	return unshare_as("user", CLONE_NEWUSER, err) &&
	       proc_write("/proc/self/setgroups", "deny", err) &&
	       proc_write("/proc/self/uid_map", uids, err) &&
	       proc_write("/proc/self/gid_map", gids, err) && hold("/proc/self/ns/user", fd, err);
}

#define IPV6_DEFAULTS "/proc/sys/net/ipv6/conf/default/"

/* Best effort: a kernel may lack IPv6, and a container may have /proc/sys read-only. */
static void stack_tune(void)
{
	struct error ignored;
	char groups[32];

	/*
	 * The link-local address is usable at once, and its two MLD reports are all that is sent.
	 */
	proc_write(IPV6_DEFAULTS "addr_gen_mode", "0", &ignored);
	proc_write(IPV6_DEFAULTS "accept_dad", "0", &ignored);
	proc_write(IPV6_DEFAULTS "router_solicitations", "0", &ignored);
	proc_write(IPV6_DEFAULTS "mldv2_unsolicited_report_interval", "1", &ignored);
	snprintf(groups, sizeof(groups), "%u %u", getegid(), getegid());
	proc_write("/proc/sys/net/ipv4/ping_group_range", groups, &ignored);
}

static bool host_create(struct attempt *attempt, uint32_t rank, struct error *err)
{
	uint32_t node = attempt->topology->switch_count + rank;
	const struct topology_node *host = &attempt->topology->nodes[node];
	struct lab_addressing addressing;
	struct lab_namespaces *made = &attempt->made;

	if (!unshare_as("network", CLONE_NEWNET | CLONE_NEWUTS, err) ||
	    !hold("/proc/self/ns/net", &made->hosts[rank].net, err) ||
	    !hold("/proc/self/ns/uts", &made->hosts[rank].uts, err) || !lab_loopback_up(err))
		return false;
	if (sethostname(host->name, strlen(host->name)) != 0)
		return error_set(err, "setting the host name: %m");
	stack_tune();
	if (!attempt->with_taps)
		return true;
	lab_addressing_of(attempt->topology, node, &addressing);
	made->hosts[rank].tap = lab_tap_create(&addressing, err);
	if (made->hosts[rank].tap < 0 || !lab_neighbours_reserve(attempt->topology, node, err))
		return false;
	made->hosts[rank].tap_copy = fcntl(made->hosts[rank].tap, F_DUPFD_CLOEXEC, 0);
	return made->hosts[rank].tap_copy >= 0 || error_set(err, "holding " LAB_IFACE ": %m");
}

static bool hosts_create(struct attempt *attempt, struct error *err)
{
	if (attempt->as_user && !user_create(&attempt->made.user, err))
		return false;
	for (; attempt->hosts_made < lab_host_count(attempt->topology); attempt->hosts_made++)
		if (!host_create(attempt, attempt->hosts_made, err))
			return false;
	return true;
}

static void forget(struct lab_namespaces *namespaces)
{
	namespaces->user = -1;
	memset(namespaces->hosts, -1, sizeof(namespaces->hosts));
}

static bool attempt_run(struct attempt *attempt)
{
	forget(&attempt->made);
	attempt->hosts_made = 0;
	error_format(&attempt->err, "the process that makes namespaces was killed");

	pid_t child = syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, NULL);
	if (child < 0)
		return error_set(&attempt->err, "starting a process: %m");
	if (child == 0) {
		attempt->succeeded = hosts_create(attempt, &attempt->err);
		_exit(0);
	}
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (!attempt->succeeded)
		lab_namespaces_close(&attempt->made);
	return attempt->succeeded;
}

/*
 * Tries directly, then in a user namespace. A failure after the first host is a real error, not a
 * lack of privilege, so it is not retried.
 */
static bool attempt_both(struct attempt *attempt, bool with_taps)
{
	attempt->with_taps = with_taps;
	attempt->as_user = false;
	if (attempt_run(attempt) || attempt->hosts_made > 0)
		return attempt->succeeded;
	attempt->as_user = true;
	return attempt_run(attempt);
}

/* Ubuntu's kernels have this setting, and since 24.04 it is on. */
static const char *apparmor_remedy(void)
{
	int fd = open("/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
		      O_RDONLY | O_CLOEXEC);
	char value = '0';
	bool restricts = fd >= 0 && read(fd, &value, 1) == 1 && value != '0';

	if (fd >= 0)
		close(fd);
	return restricts ? ", which AppArmor restricts here (give sumwired the profile in "
			   "installing.md, or for all programs: sudo sysctl "
			   "kernel.apparmor_restrict_unprivileged_userns=0)"
			 : "";
}

static bool attempt_all(struct attempt *attempt, struct error *err)
{
	struct error *limitation = &attempt->made.limitation;

	if (!attempt_both(attempt, true) && attempt->hosts_made == 0) {
		error_format(limitation,
			     "the hosts have no taps (%s), so ping, TCP and UDP do not reach the "
			     "fabric; load the tun module and let this user open /dev/net/tun",
			     attempt->err.text);
		if (!attempt_both(attempt, false) && attempt->hosts_made == 0)
			error_format(limitation,
				     "the hosts have no namespaces (%s), so ping, TCP and UDP use "
				     "this machine's own network; allow user namespaces%s, or run "
				     "as root with CAP_SYS_ADMIN and CAP_NET_ADMIN",
				     attempt->err.text, apparmor_remedy());
	}
	if (!attempt->succeeded && attempt->hosts_made > 0)
		return error_set(
			err, "host %s: %s",
			attempt->topology
				->nodes[attempt->topology->switch_count + attempt->hosts_made]
				.name,
			attempt->err.text);
	return true;
}

bool lab_namespaces_create(struct lab_namespaces *namespaces, const struct topology *topology,
			   struct error *err)
{
	struct attempt *attempt = mmap(NULL, sizeof(*attempt), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	forget(namespaces);
	if (attempt == MAP_FAILED)
		return error_set(err, "creating the hosts: %m");
	*attempt = (struct attempt){.topology = topology};
	bool ok = attempt_all(attempt, err);
	*namespaces = attempt->made;
	munmap(attempt, sizeof(*attempt));

	/* From inside, a command on one host may open our descriptors to start one on another. */
	if (ok && namespaces->user >= 0 && setns(namespaces->user, CLONE_NEWUSER) != 0)
		return error_set(err, "joining the lab's user namespace: %m");
	return ok;
}

struct update {
	const struct lab_namespaces *namespaces;
	const struct topology *before, *after;
	struct error *err;
	bool failed;
};

static bool host_update(const struct update *update, uint32_t rank, struct error *err)
{
	uint32_t node = update->after->switch_count + rank;
	struct lab_addressing before, after;

	lab_addressing_of(update->before, node, &before);
	lab_addressing_of(update->after, node, &after);
	if (memcmp(&before, &after, sizeof(before)) == 0)
		return true;
	if (setns(update->namespaces->hosts[rank].net, CLONE_NEWNET) != 0)
		return error_set(err, "host %s: entering its network namespace: %m",
				 update->after->nodes[node].name);
	/* A new IPv4 address brings a new MAC address, which IPv6 neighbours must hear of. */
	proc_write("/proc/sys/net/ipv6/conf/" LAB_IFACE "/ndisc_notify", "1", &(struct error){0});
	return (lab_tap_update(&before, &after, err) &&
		lab_neighbours_reserve(update->after, node, err)) ||
	       error_wrap(err, "host %s", update->after->nodes[node].name);
}

static void *update_in_thread(void *argument)
{
	struct update *update = argument;

	for (uint32_t rank = 0; rank < lab_host_count(update->after); rank++)
		update->failed |= !host_update(update, rank, update->err);
	return NULL;
}

/* From a user namespace there is no way back to the machine's network, so a thread goes. */
bool lab_namespaces_update(const struct lab_namespaces *namespaces, const struct topology *before,
			   const struct topology *after, struct error *err)
{
	struct update update = {namespaces, before, after, err, false};
	pthread_t thread;

	if (namespaces->limitation.text[0])
		return true;
	errno = pthread_create(&thread, NULL, update_in_thread, &update);
	if (errno)
		return error_set(err, "starting a thread: %m");
	pthread_join(thread, NULL);
	return !update.failed;
}

static void release(int fd)
{
	if (fd >= 0)
		close(fd);
}

static void *release_in_thread(void *fd)
{
	release(*(int *)fd);
	return NULL;
}

/* Removing an interface waits some 20 ms for the kernel's RCU, and such waits can overlap. */
static void taps_remove(struct lab_namespaces *namespaces)
{
	pthread_t threads[LAB_HOSTS_MAX];
	size_t started = 0;

	for (size_t i = 0; i < ARRAY_SIZE(namespaces->hosts); i++) {
		int *copy = &namespaces->hosts[i].tap_copy;

		release(namespaces->hosts[i].tap);
		if (*copy >= 0 &&
		    pthread_create(&threads[started], NULL, release_in_thread, copy) == 0)
			started++;
		else
			release(*copy);
	}
	while (started > 0)
		pthread_join(threads[--started], NULL);
}

void lab_namespaces_close(struct lab_namespaces *namespaces)
{
	taps_remove(namespaces);
	for (size_t i = 0; i < ARRAY_SIZE(namespaces->hosts); i++) {
		release(namespaces->hosts[i].uts);
		release(namespaces->hosts[i].net);
	}
	release(namespaces->user);
	forget(namespaces);
}
