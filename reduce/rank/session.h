/*
 * A member's side of the control protocol: joining, the lease, leaving, and the fault that ends it
 * all (docs/protocol.md). A value, embedded in the member and private to it.
 */
#pragma once

#include "base/clock.h"
#include "reduce/rank/config.h"
#include "reduce/transport/peer/types.h"

#define SESSION_CLOSE_NS (2 * NS_PER_S) /* how long a closing rank stays for the others */

enum session_phase {
	SESSION_JOINING, /* no chunk is sent or taken */
	SESSION_JOINED,
	SESSION_LEAVING,
	SESSION_ENDED,
};

struct session {
	struct member_config config;
	enum session_phase phase;
	uint64_t ticket, epoch;
	uint32_t attempt;
	bool done;      /* with its calls, though other ranks may still need its packets */
	bool closing;   /* they need none */
	bool is_needed; /* the manager last said that another rank is behind it */
	enum wire_algorithm algorithm; /* as last welcomed */
	bool had_tree;                 /* the job has had one, whether or not this rank was in it */
	uint16_t mtu;                  /* of the job */
	uint16_t located; /* the ranks whose addresses it has; it asks until it has all */
	struct wire_peer *directory;
	struct fold_step *order; /* NULL once it is ready, if it got none */
	/* The path as last told, and the one that calls before the version's first are planned by.
	 */
	struct wire_path path, earlier_path;
	struct wire_path_version path_version;
	struct wire_networks networks;
	struct wire_place *places;
	char fallback[WIRE_TEXT_SIZE]; /* why the hosts compute, if it did not ask for that */
	uint64_t renew_every_ns;
	uint64_t send_ns, retry_ns; /* when the next message goes, and the wait after that one */
	uint64_t give_up_ns;
	uint64_t unanswered_ns; /* since when it has asked in vain, or TIME_NEVER */
	uint64_t rejoins;
	uint64_t closed_at_call; /* another rank closed after so many, so no later one can finish */
	bool asks_closed;        /* the owner's */
	uint8_t closed[WIRE_RANKS_MAX / 8]; /* a bit for each rank, as the manager has then told */
	bool closed_is_new;                 /* until the owner clears it */
	char last_notice[WIRE_TEXT_SIZE];   /* the manager's last word on who is missing, or who
					       closed */
	char outage[WIRE_TEXT_SIZE]; /* and on who is cut off or silent; empty if nobody is */
	enum wire_fault fault;
	struct error fault_text;
	bool fault_is_silence;      /* it timed out, and no switch answered */
	char cause[WIRE_TEXT_SIZE]; /* for the other ranks */
};

/* False without memory. Free it either way. */
bool session_init(struct session *session, const struct member_config *config, uint64_t now_ns);
void session_free(struct session *session);

/* Whether it has been welcomed once, and knows where all ranks are. */
static inline bool session_is_ready(const struct session *session)
{
	return session->located == session->config.size;
}

/* Whether the manager has stopped answering, so that its last word may be out of date. */
bool session_is_unheard(const struct session *session, uint64_t now_ns);

static inline bool session_has_fallen_back(const struct session *session)
{
	return session->algorithm != session->config.algorithm;
}

/* Whether calls may start. While it joins again they wait, since the path may be changing. */
static inline bool session_starts_calls(const struct session *session)
{
	return session_is_ready(session) && session->phase == SESSION_JOINED && !session->fault;
}

/* Once it is ready. It points into the session. */
struct peer_channel_config session_channel_config(const struct session *session,
						  enum peer_channel_id id);

/* Counts a call as started, and returns the path that every rank plans it by. */
struct wire_path session_start_call(struct session *session);

/* Returns true for a WELCOME that starts a new epoch. */
bool session_receive(struct session *session, const struct wire_message *message, uint64_t now_ns);

/* Gives up if it is time to. Then, if a message is due, fills it in but for the positions. */
void session_expire(struct session *session, uint64_t now_ns);
void session_compose(struct session *session, struct wire_message *message, uint64_t now_ns);

/* Its last call is done. It may stop once every rank's is. */
void session_finish(struct session *session, uint64_t now_ns);
/* No rank needs it any more, unless the tree is lost. It stays a little for that. */
void session_close(struct session *session, uint64_t now_ns);
/* Puts off the leaving of one that is closing, until at least then. */
void session_stay(struct session *session, uint64_t until_ns);
/* Only the first fault counts. */
void session_fail(struct session *session, uint64_t now_ns, enum wire_fault fault,
		  const char *format, ...) PRINTF_LIKE(4, 5);
