#include "switch/ports/interface_stats.h"

#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>

#include <netlink/route/link.h>

struct query {
	int namespace;
	const char *name;
	struct interface_losses *losses;
	bool is_answered;
};

static void query_here(struct query *query)
{
	struct nl_sock *netlink = nl_socket_alloc();
	struct rtnl_link *link = NULL;

	query->is_answered = netlink && nl_connect(netlink, NETLINK_ROUTE) >= 0 &&
			     rtnl_link_get_kernel(netlink, 0, query->name, &link) >= 0;
	if (query->is_answered)
		*query->losses = (struct interface_losses){
			.rx_missed = rtnl_link_get_stat(link, RTNL_LINK_RX_MISSED_ERR),
			.tx_dropped = rtnl_link_get_stat(link, RTNL_LINK_TX_DROPPED),
			.rx_errors = rtnl_link_get_stat(link, RTNL_LINK_RX_ERRORS),
			.tx_errors = rtnl_link_get_stat(link, RTNL_LINK_TX_ERRORS),
		};
	rtnl_link_put(link);
	nl_socket_free(netlink);
}

static void *query_in_namespace(void *argument)
{
	struct query *query = argument;

	if (setns(query->namespace, CLONE_NEWNET) == 0)
		query_here(query);
	return NULL;
}

static bool is_own(int namespace)
{
	struct stat given, own;

	return namespace < 0 ||
	       (fstat(namespace, &given) == 0 && stat("/proc/thread-self/ns/net", &own) == 0 &&
		given.st_ino == own.st_ino);
}

/*
 * It uses a thread, since setns back to our namespace may be forbidden. No socket is kept, since
 * that would keep the namespace and its interfaces alive.
 */
bool interface_read_losses(int namespace, const char *name, struct interface_losses *losses)
{
	struct query query = {namespace, name, losses, false};
	pthread_t thread;

	if (is_own(namespace))
		query_here(&query);
	else if (pthread_create(&thread, NULL, query_in_namespace, &query) == 0)
		pthread_join(thread, NULL);
	return query.is_answered;
}
