/*
 * The cluster's state. The daemon that holds the manager is the leader, and has a peer for each of
 * the others, the followers. A follower's only peer is the leader.
 */
#pragma once

#include <sys/queue.h>

#include "switch/cluster/channel.h"
#include "switch/runtime/control_channel.h"
#include "switch/state/state.h"

/* A request that waits for a follower's answer. */
struct remote_request {
	STAILQ_ENTRY(remote_request) entry;
	/* Takes `answer`, which is NULL if the follower is out of reach. */
	void (*done)(struct remote_request *call, json_t *answer);
};

struct peer {
	struct cluster *cluster;
	uint32_t index;
	struct channel *channel; /* or NULL */
	bool connected;          /* the two have accepted each other */
	struct error cause;      /* why not */
	json_int_t process;      /* differs between its runs; 0 until it has connected */
	uint32_t restarts;

	/* The leader's. */
	struct event *retry;
	uint64_t backoff_ns;
	STAILQ_HEAD(, remote_request) requests;
};

struct cluster {
	struct event_base *loop;
	struct live *live;
	struct running *running;
	struct topology *topology;
	struct rpc_server *server;
	struct state *state;
	struct control_channel_relay relay;
	struct running_observer observer;
	json_int_t process;
	bool is_patching; /* every daemon is making the same change, so none needs telling */
	struct error sync_failure; /* empty if the last topology from a peer was applied */

	/* A follower's. */
	json_int_t caller;   /* the process of the leader whose connection is being handed over */
	uint16_t generation; /* of the last routes that it was given */

	struct peer peers[]; /* as the topology's daemons */
};

static inline const char *peer_name(const struct peer *peer)
{
	return peer->cluster->topology->daemons[peer->index].name;
}

/* Calls a method of this daemon, past the routing of requests. */
static inline json_t *peer_call_here(struct cluster *cluster, const char *method, json_t *params,
				     struct error *err)
{
	return rpc_dispatch_directly(rpc_server_dispatcher(cluster->server), method, params, err);
}

/* What daemons must agree on, as an array of "NAME=VALUE". NULL without memory. */
json_t *peer_list_traits(const struct cluster *cluster);

/* These two log a change of state. */

void peer_note_connected(struct peer *peer, json_int_t process);
void peer_note_lost(struct peer *peer, const char *cause);
/* Has the switches here report their links, for a manager that has not heard of them. */
void peer_announce_links(struct cluster *cluster);
