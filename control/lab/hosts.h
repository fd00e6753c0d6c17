/*
 * A lab's hosts as its daemon holds them: a network namespace with a tap for each, where the system
 * allows that, and the place of its vhost socket. They end with the daemon. Main thread only.
 */
#pragma once

#include "control/rpc/server.h"
#include "control/topology/topology.h"

struct lab_hosts;

/*
 * Call it while the process still has one thread, since it may enter a user namespace. `directory`
 * is the lab's own. Namespaces or taps that are not allowed are no failure: lab.show says so.
 */
struct lab_hosts *lab_hosts_create(const char *directory, const struct topology *topology,
				   struct error *err);
void lab_hosts_destroy(struct lab_hosts *hosts);

/* After a change of the topology: updates the hosts' addresses, routes, MTUs and names. */
bool lab_hosts_apply(struct lab_hosts *hosts, const struct topology *topology, struct error *err);

/* The lab's folder, as a path without links, and the id of this start. */
const char *lab_hosts_directory(const struct lab_hosts *hosts);
const char *lab_hosts_id(const struct lab_hosts *hosts);

/*
 * A host's tap, made with IFF_TAP | IFF_NO_PI | IFF_VNET_HDR, addressed and up, or -1 if it has
 * none. The caller owns the descriptor from now on. `node` indexes the topology.
 */
int lab_hosts_take_tap(struct lab_hosts *hosts, uint32_t node);
const char *lab_hosts_vhost_path(const struct lab_hosts *hosts, uint32_t node);

/* Adds the lab.* methods. `metrics_url` is borrowed for lab.show, and may be NULL. */
bool lab_hosts_serve(struct lab_hosts *hosts, struct rpc_server *server, const char *metrics_url,
		     struct error *err);
