/* The manager's tables: its jobs, their members, and reservations. Private to control/manager. */
#pragma once

#include <sys/queue.h>

#include "base/heap.h"
#include "control/manager/routing.h"
#include "control/topology/tenant.h"
#include "control/trees/plan.h"

#define LEASE_NS (5 * NS_PER_S)
/* A member's port after its daemon has restarted. Port ids start again, so the old one is void. */
#define PORT_UNKNOWN UINT32_MAX
#define JOBS_MAX 1024
#define RESERVATIONS_MAX TOPOLOGY_TREES_MAX
#define FAILURES_MAX 64

/* One rank of a job. */
struct job_member {
	bool joined;
	bool done;        /* it has finished its calls, though other ranks may still need it */
	bool closing;     /* the others need it only if they have to rejoin */
	bool gone;        /* it has left or died */
	bool asks_closed; /* its leases name the ranks that are closing */
	uint64_t nonce;
	uint32_t attempt;      /* its highest */
	uint32_t used_attempt; /* the last that a tree was made for */
	uint64_t finished;     /* its calls that are, as it last said */
	uint64_t timeout_ns;   /* how long it waits for other ranks */
	uint64_t silent_ns;    /* 0 while it renews its lease */
	uint64_t check_ns;     /* when liveness.c checks it next */
	uint32_t node;         /* the switch that its last message came through */
	struct attachment at;
	char host[NAME_SIZE];
	uint32_t node_ip; /* the address that the topology gave `at.node` when it joined */
	bool is_untagged; /* on its port, when it joined */
	uint16_t mtu, lanes;
	uint8_t prefix_bits;
	enum wire_algorithm algorithm;    /* that it asks for */
	uint8_t flags;                    /* of its JOIN */
	struct wire_positions *positions; /* NULL until it has been in a tree */
	bool has_path_version;            /* and so it takes groups of lanes too */
	struct wire_path path;
	struct wire_path_version path_version;
};

/* job.h shows the transitions. */
enum job_phase {
	JOB_FORMING,
	JOB_PREPARING,
	JOB_COMMITTING,
	JOB_RUNNING,
	JOB_ENDED,
};

/* One launch of ranks that asks for a tree. */
struct job {
	TAILQ_ENTRY(job) entry;
	struct heap_node timer;
	char name[NAME_SIZE];
	struct tenant tenant;
	uint64_t id, ticket;
	enum job_phase phase;
	const struct reservation *reservation; /* of its name while it is live, or NULL */
	/* 0 and NULL until a JOIN shows the ticket, so that a stale JOIN cannot claim the name. */
	uint16_t size;
	struct job_member *members;
	uint64_t forget_ns; /* when it is destroyed, if it is not live */
	uint64_t joined_ns; /* when it last gained a member */
	uint64_t ended_ns;
	uint64_t placement; /* a hash of its switches, as last logged; 0 before that */
	uint16_t mtu;
	bool fell_back;               /* to the hosts; `cause` says why */
	struct plan plan;             /* zeroed if the hosts compute */
	struct fold_step *fold_order; /* NULL unless its ranks ask for it */
	struct wire_place *places;    /* by rank; NULL until it first starts */
	struct wire_networks networks;
	bool *pending; /* by switch: it has not answered PREPARE or COMMIT */
	uint32_t pending_count;
	uint64_t install_ns;             /* the deadline for those answers */
	char outage[WIRE_TEXT_SIZE];     /* who is cut off, if anybody is */
	struct wire_positions positions; /* no lanes if it has never had a tree */
	struct wire_path path;
	struct wire_path_version path_version; /* its number is 0 unless all members take one */
	bool path_is_outdated;                 /* and a rank has yet to reach the last version */
	uint64_t epoch;

	enum wire_fault fault;
	char cause[WIRE_TEXT_SIZE];
};

/* A tree that was created before its job. */
struct reservation {
	TAILQ_ENTRY(reservation) entry;
	char name[NAME_SIZE];
	struct tenant tenant;
	struct plan plan;
	uint16_t lanes; /* as asked for */
	uint32_t host_count;
	char hosts[][NAME_SIZE];
};

struct manager {
	const struct topology *topology;
	struct manager_io io;
	struct routing routing;
	TAILQ_HEAD(, job) jobs, failures; /* oldest first; history.c keeps the second */
	TAILQ_HEAD(reservation_list, reservation) reservations;
	uint32_t job_count, failure_count, reservation_count;
	uint32_t jobs_allowed; /* counts if it is above JOBS_MAX */
	bool *dirty;           /* by switch: it may hold a tree of no job */
	uint64_t flush_ns;     /* when the dirty switches are next flushed */
	struct heap timers;
};

/* Only live jobs count against JOBS_MAX: in a full table, another gives way. */
struct job *job_create(struct manager *manager, const struct tenant *tenant, const char *name,
		       uint64_t id, uint64_t now_ns, struct error *err);
void job_destroy(struct manager *manager, struct job *job);
/* For one that is in no table. */
void job_free(struct job *job);
struct job *job_find_live(const struct manager *manager, const struct tenant *tenant,
			  const char *name);
/* The live job that uses it, or NULL. */
struct job *job_find_holder(const struct manager *manager, const struct reservation *reservation);
/* Sets its timer. Call it after changing a job. */
void job_schedule(struct manager *manager, struct job *job);

struct reservation *reservation_find(const struct manager *manager, const char *name);
/* Whether a rank on `host` may join. Any may if `reservation` is NULL. */
bool reservation_admits(const struct reservation *reservation, const char *host);
void reservation_destroy(struct manager *manager, struct reservation *reservation);
/* For one that is in no table. */
void reservation_free(struct reservation *reservation);

static inline bool member_is_present(const struct job_member *member)
{
	return member->joined && !member->gone;
}

static inline bool job_has_name(const struct job *job, const struct tenant *tenant,
				const char *name)
{
	return strcmp(job->name, name) == 0 && tenant_equal(&job->tenant, tenant);
}

/* A live job owns its name within its tenant. */
static inline bool job_is_live(const struct job *job)
{
	return job->members && job->phase != JOB_ENDED;
}

static inline bool job_is_installing(const struct job *job)
{
	return job->phase == JOB_PREPARING || job->phase == JOB_COMMITTING;
}

static inline bool job_uses_switch(const struct job *job, uint32_t node)
{
	return node < job->plan.switch_count && job->plan.buffers[node];
}

/* Whether all its ranks can run the direct algorithm, and none asks for the ring. */
static inline bool job_has_direct(const struct job *job)
{
	for (unsigned rank = 0; rank < job->size; rank++)
		if (!(job->members[rank].flags & WIRE_FLAG_DIRECT))
			return false;
	return true;
}

static inline bool job_has_path_versions(const struct job *job)
{
	for (unsigned rank = 0; rank < job->size; rank++)
		if (!job->members[rank].has_path_version)
			return false;
	return true;
}

static inline void send_to_node(const struct manager *manager, struct node_command *command)
{
	manager->io.send(manager->io.context, command);
}

static inline void mark_dirty(struct manager *manager, uint32_t node)
{
	manager->dirty[node] = true;
	if (manager->flush_ns == TIME_NEVER)
		manager->flush_ns = 0;
}
