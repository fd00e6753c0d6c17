#include "switch/dpdk/eal.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <rte_memory.h>

#include "base/macros.h"

/*
 * For DPDK's own tables and its drivers' queues. It cannot grow. Until it is used, 1% of it is
 * resident.
 */
#define HEAP_MEGABYTES "256"

/* The EAL makes /tmp/dpdk, which is unused here, and complains if another user owns it. */
#define QUIET_START "--log-level=lib.eal:critical"

static bool has_user_arguments, keeps_hugepages;

static bool has_argument(int argument_count, char **arguments, const char *prefix)
{
	for (int i = 0; i < argument_count; i++)
		if (strncmp(arguments[i], prefix, strlen(prefix)) == 0)
			return true;
	return false;
}

bool eal_start(int argument_count, char **arguments, struct error *err)
{
	char lcores[24];
	const char *defaults[] = {"--no-huge",      "--no-pci",       "--no-shconf",
				  "--no-telemetry", "--iova-mode=va", "-m",
				  HEAP_MEGABYTES,   lcores,           QUIET_START};
	int count = argument_count ? argument_count : (int)ARRAY_SIZE(defaults);
	const char **argv = calloc(count + 3, sizeof(*argv));
	cpu_set_t affinity;

	if (!argv || sched_getaffinity(0, sizeof(affinity), &affinity) != 0) {
		free(argv);
		return error_set(err, "cannot start DPDK: %m");
	}
	has_user_arguments = argument_count > 0;
	keeps_hugepages = has_argument(argument_count, arguments, "--huge-unlink=never");
	snprintf(lcores, sizeof(lcores), "--lcores=0@%d", sched_getcpu());
	argv[0] = "sumwired";
	argv[1] = "--log-level=*:error";
	memcpy(argv + 2, argument_count ? (void *)arguments : defaults, count * sizeof(*argv));

	int parsed = rte_eal_init(count + 2, (char **)argv);

	free(argv);
	if (parsed < 0)
		return error_set(err, "cannot start DPDK: %s%s", rte_strerror(rte_errno),
				 argument_count ? "; check the EAL arguments" : "");
	if (!argument_count)
		rte_log_set_level(RTE_LOGTYPE_EAL, RTE_LOG_ERR);
	return sched_setaffinity(0, sizeof(affinity), &affinity) == 0 ||
	       error_set(err, "cannot undo DPDK's pinning: %m");
}

static void wake(UNUSED int number)
{
}

/*
 * The EAL sleeps for 100 ms to measure the cycle counter, which virtual time never reads. It
 * divides by the time that really passed, so a signal may end that sleep early.
 */
bool eal_start_quickly(struct error *err)
{
	const struct sigaction action = {.sa_handler = wake, .sa_flags = SA_RESTART};
	const struct timeval period = {.tv_usec = 2000};

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);

	bool started = eal_start(0, NULL, err);

	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	return started;
}

bool eal_has_user_arguments(void)
{
	return has_user_arguments;
}

int eal_numa_node(void)
{
	uint16_t id;

	RTE_ETH_FOREACH_DEV(id)
	if (rte_eth_dev_socket_id(id) >= 0)
		return rte_eth_dev_socket_id(id);
	return SOCKET_ID_ANY;
}

static int unlink_page(const struct rte_memseg_list *list, const struct rte_memseg *page,
		       UNUSED void *argument)
{
	int fd = list->external ? -1 : rte_memseg_get_fd_thread_unsafe(page);
	char link[32], path[PATH_MAX] = "";
	struct stat file;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fstat(fd, &file) == 0 && file.st_nlink && readlink(link, path, sizeof(path) - 1) > 0)
		unlink(path);
	return 0;
}

/*
 * The EAL leaves the file of every hugepage that is still allocated, and so the page. Freeing the
 * pools would not do: devices use them until the clean-up, and drivers keep pages of their own.
 */
void eal_stop(void)
{
	if (rte_eal_has_hugepages() && rte_eal_process_type() == RTE_PROC_PRIMARY &&
	    !keeps_hugepages)
		rte_memseg_walk(unlink_page, NULL);
	rte_eal_cleanup();
}

/* Without such an argument the EAL takes every CPU, and the workers are not pinned. */
bool eal_names_lcores(int argument_count, char **arguments)
{
	return has_argument(argument_count, arguments, "-l") ||
	       has_argument(argument_count, arguments, "-c") ||
	       has_argument(argument_count, arguments, "--lcores");
}

bool eal_worker_cpus(unsigned count, cpu_set_t *cpus, struct error *err)
{
	unsigned left = rte_lcore_count(), lcore;

	if (left < count)
		return error_set(err,
				 "%u workers need an lcore each, and the EAL arguments name %u; "
				 "name more, or pass --workers %u",
				 count, left, left);
	RTE_LCORE_FOREACH(lcore)
		if (left-- <= count)
			*cpus++ = rte_lcore_cpuset(lcore);
	return true;
}
