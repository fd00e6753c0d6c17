/*
 * A member's calls, from submission until they are done, and the executor that each goes to. A
 * value, embedded in the member and private to it.
 */
#pragma once

#include "reduce/algorithms/hosts.h"
#include "reduce/algorithms/tree.h"
#include "reduce/rank/session.h"

struct calls {
	struct session *session; /* says which algorithm runs, and takes the faults */
	struct rank_config config;
	struct datagram_io io;
	struct tree_executor tree;
	struct executor *hosts[PEER_COLLECTIVE_CHANNELS]; /* each is made when it is first needed */
	struct takeover *takeover;    /* NULL unless the job has lost its tree */
	struct collectives queue;     /* those that are not done, oldest first */
	struct collective *unstarted; /* the first of them that waits for the join */
	uint32_t sequence;
	uint64_t waited_ns; /* since when the oldest has been the oldest */
};

void calls_init(struct calls *calls, struct session *session, const struct datagram_io *io);
void calls_free(struct calls *calls);

void calls_submit(struct calls *calls, struct collective *call, uint64_t now_ns);
/* For a WELCOME that starts an epoch. */
void calls_welcome(struct calls *calls, const struct wire_message *welcome, uint64_t now_ns);
/* Starts those that have waited for the join, if that is over. */
void calls_start(struct calls *calls, uint64_t now_ns);
/* Tells the caller of those that are over, in order. After a fault, all are. */
void calls_end(struct calls *calls, uint64_t now_ns);

/* A DOWN or an ACK. */
void calls_receive_from_tree(struct calls *calls, const struct wire_message *message,
			     uint64_t now_ns);
void calls_receive_from_peer(struct calls *calls, const struct peer_packet *packet, unsigned marks,
			     uint64_t now_ns);
/* Sends what is due. False under backpressure. */
bool calls_send(struct calls *calls, uint64_t now_ns);
uint64_t calls_deadline(const struct calls *calls);

/* Whether other ranks have acknowledged all that they need from this one. */
bool calls_are_drained(const struct calls *calls);
/* The oldest call's. The tree if there is no call, or it has not started. */
const struct executor *calls_oldest_executor(const struct calls *calls);
/* When the oldest call last began to be waited for, or got any further. */
uint64_t calls_progress_ns(const struct calls *calls);
