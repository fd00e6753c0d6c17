/* The public life of a communicator: opening, looking at, aborting and closing it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/rng.h"
#include "base/units.h"
#include "reduce/libsumwire/descriptor.h"
#include "reduce/libsumwire/environment.h"
#include "reduce/libsumwire/request.h"
#include "reduce/libsumwire/result.h"
#include "reduce/libsumwire/service.h"
#include "reduce/libsumwire/window.h"

#define TIMEOUT_DEFAULT_MS 30000
#define TIMEOUT_MAX_MS (UINT64_C(365) * 24 * 3600 * 1000)
/* A busy switch may be slow to take a connection, however short the user's timeout is. */
#define ATTACH_MIN_NS (2 * NS_PER_S)
/* A rank that waits for another may hear no more than the answer to a renewal each second. */
#define SILENCE_MIN_NS (2 * NS_PER_S)
#define OPTIONS_SIZE_MAX 4096

/* Fields beyond `struct_size` are zero. Fields that this library lacks must be. */
static bool read_options(const struct sumwire_options *given, struct sumwire_options *options,
			 struct error *err)
{
	*options = (struct sumwire_options)SUMWIRE_OPTIONS_INIT;
	if (!given)
		return true;
	if (!given->struct_size || given->struct_size % _Alignof(struct sumwire_options) ||
	    given->struct_size > OPTIONS_SIZE_MAX)
		return error_set(err,
				 "the options' struct_size is %zu; start from "
				 "SUMWIRE_OPTIONS_INIT",
				 given->struct_size);
	for (size_t at = sizeof(*options); at < given->struct_size; at++)
		if (((const uint8_t *)given)[at])
			return error_set(err, "an option is set that libsumwire " SUMWIRE_VERSION
					      " lacks; use the library that matches sumwire.h");
	memcpy(options, given, MIN(given->struct_size, sizeof(*options)));
	if (options->lanes > SUMWIRE_LANES_MAX)
		return error_set(err, "%u lanes are over the limit of %d", options->lanes,
				 SUMWIRE_LANES_MAX);
	return true;
}

static bool check_place(const char *name, int rank, int size, struct error *err)
{
	if (!name)
		return error_set(err, "the tree's name is NULL");
	if (!name_check("tree", name, err))
		return false;
	if (size < 1 || size > SUMWIRE_RANKS_MAX)
		return error_set(err, "size %d is not from 1 to %d", size, SUMWIRE_RANKS_MAX);
	if (rank < 0 || rank >= size)
		return error_set(err, "rank %d is not from 0 to %d", rank, size - 1);
	return true;
}

static bool choose_algorithm(uint64_t wanted, struct member_config *config, struct error *err)
{
	static const enum wire_algorithm algorithms[] = {
		[SUMWIRE_ALGO_DEFAULT] = WIRE_ALGORITHM_SWITCH,
		[SUMWIRE_ALGO_SWITCH] = WIRE_ALGORITHM_SWITCH,
		[SUMWIRE_ALGO_RING] = WIRE_ALGORITHM_RING,
		[SUMWIRE_ALGO_DIRECT] = WIRE_ALGORITHM_DIRECT,
		[SUMWIRE_ALGO_HOSTS] = WIRE_ALGORITHM_HOSTS,
		[SUMWIRE_ALGO_HALVING] = WIRE_ALGORITHM_HALVING,
		[SUMWIRE_ALGO_TREE] = WIRE_ALGORITHM_TREE,
		[SUMWIRE_ALGO_HIERARCHICAL] = WIRE_ALGORITHM_HIERARCHICAL,
	};
	const char *name = environment_get("SUMWIRE_ALGO");
	const char *strict_text = environment_get("SUMWIRE_STRICT");

	if (wanted >= ARRAY_SIZE(algorithms))
		return error_set(err, "algorithm %" PRIu64 " is not one of enum sumwire_algorithm",
				 wanted);
	config->algorithm = algorithms[wanted];
	if (wanted == SUMWIRE_ALGO_DEFAULT && name &&
	    !wire_algorithm_parse(name, &config->algorithm, err))
		return error_wrap(err, "SUMWIRE_ALGO");
	if (strict_text && strcmp(strict_text, "1") == 0)
		config->strict = true;
	else if (strict_text && strcmp(strict_text, "0") != 0 &&
		 !units_parse_bool(strict_text, &config->strict, err))
		return error_wrap(err, "SUMWIRE_STRICT");
	config->strict |= wanted != SUMWIRE_ALGO_DEFAULT || name;
	return true;
}

static void choose_waiting(const struct sumwire_options *options, struct member_config *config,
			   struct comm_waiting *waiting)
{
	uint64_t timeout_ms = options->timeout_ms ? options->timeout_ms : TIMEOUT_DEFAULT_MS;
	uint64_t timeout_ns = MIN(timeout_ms, TIMEOUT_MAX_MS) * NS_PER_MS;
	uint64_t patience_ns = MIN(options->patience_ms, TIMEOUT_MAX_MS) * NS_PER_MS;

	config->timeout_ns = MAX(timeout_ns, patience_ns);
	config->silence_ns = patience_ns > timeout_ns ? MAX(timeout_ns, SILENCE_MIN_NS) : 0;
	*waiting = (struct comm_waiting){options->while_waiting, options->context};
}

/* `config` comes with its nonce. */
static bool configure(struct member_config *config, struct comm_waiting *waiting, const char *name,
		      int rank, int size, const struct sumwire_options *given, struct error *err)
{
	struct sumwire_options options;
	const char *job;

	if (!check_place(name, rank, size, err) || !read_options(given, &options, err) ||
	    !choose_algorithm(options.algorithm, config, err))
		return false;
	job = options.job ? options.job : getenv("SUMWIRE_JOB");
	if (size > 1 && !(job && *job))
		return error_set(err,
				 "no job id; run under `sumwire lab run`, or set SUMWIRE_JOB to "
				 "a text that is the same on all ranks and new in every run");
	choose_waiting(&options, config, waiting);
	name_copy(config->name, name);
	config->job = job && *job ? hash_text(job) : hash_mix(config->nonce);
	config->rank = rank;
	config->size = size;
	config->lanes = options.lanes;
	config->no_saturate = options.no_saturate;
	return true;
}

static bool attach(struct sumwire_comm *comm, const struct netdev_config *how, struct error *err)
{
	uint64_t timeout_ns =
		comm->config.silence_ns ? comm->config.silence_ns : comm->config.timeout_ns;
	uint64_t deadline_ns = clock_now_ns() + MAX(timeout_ns, ATTACH_MIN_NS);

	comm->netdev = how->vhost_path ? vhost_netdev_open(how, deadline_ns, err)
				       : udp_netdev_open(how->interface, err);
	if (!comm->netdev)
		return false;
	comm->config.bypass = how->vhost_path != NULL;
	comm->config.mtu = comm->netdev->mtu;
	comm->config.prefix_bits = comm->netdev->prefix_bits;
	comm->config.inflight_bytes_max = comm->netdev->inflight_bytes_max;
	comm->member = member_create(&comm->config, &comm->netdev->io, clock_now_ns(), err);
	return comm->member != NULL;
}

static void destroy(struct sumwire_comm *comm)
{
	request_free_all(comm);
	if (comm->member)
		member_destroy(comm->member);
	window_free_all(comm);
	comm_detach(comm);
	free(comm);
}

static struct sumwire_comm *create(const struct member_config *config,
				   const struct comm_waiting *waiting,
				   const struct netdev_config *how, struct error *err)
{
	struct sumwire_comm *comm = malloc(sizeof(*comm));

	if (!comm) {
		error_format(err, "out of memory");
		return NULL;
	}
	*comm = (struct sumwire_comm){
		.config = *config,
		.waiting = *waiting,
		.done_fd = -1,
		.wake_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.started = TAILQ_HEAD_INITIALIZER(comm->started),
		.uncollected = TAILQ_HEAD_INITIALIZER(comm->uncollected),
		.windows = TAILQ_HEAD_INITIALIZER(comm->windows),
	};
	descriptor_make_room();
	if (descriptor_event(&comm->done_fd, err) && descriptor_event(&comm->wake_fd, err) &&
	    attach(comm, how, err) && service_add(comm, err))
		return comm;
	destroy(comm);
	return NULL;
}

static bool has_joined(const struct sumwire_comm *comm, const void *argument UNUSED)
{
	return member_state(comm->member) != MEMBER_JOINING ||
	       member_fault(comm->member) != WIRE_FAULT_NONE;
}

static enum sumwire_result join(struct sumwire_comm *comm)
{
	enum sumwire_result result = SUMWIRE_OK;

	pthread_mutex_lock(&comm->lock);
	comm_wait(comm, has_joined, NULL);
	/* A fault that came right after the welcome is left for the first call to report. */
	if (member_stats(comm->member).mtu == 0)
		result = result_of_fault(comm);
	comm->tells_fallback = comm->config.rank == 0;
	result_tell_fallback(comm);
	pthread_mutex_unlock(&comm->lock);
	return result;
}

enum sumwire_result sumwire_open_start(struct sumwire_comm **comm, const char *name, int rank,
				       int size, const struct sumwire_options *options)
{
	struct member_config config = {0};
	struct netdev_config how;
	struct comm_waiting waiting;
	struct error err;

	if (!comm)
		return result_set(SUMWIRE_ERROR_INVALID, "the place for the communicator is NULL");
	*comm = NULL;
	if (getentropy(&config.nonce, sizeof(config.nonce)) < 0)
		return result_set(SUMWIRE_ERROR_SYSTEM, "cannot get random bytes: %m");
	if (!configure(&config, &waiting, name, rank, size, options, &err) ||
	    !netdev_configure(&how, config.nonce, &err))
		return result_set(SUMWIRE_ERROR_INVALID, "%s", err.text);
	*comm = create(&config, &waiting, &how, &err);
	if (!*comm)
		return result_set(SUMWIRE_ERROR_SYSTEM, "tree \"%s\": %s", name, err.text);
	return SUMWIRE_OK;
}

enum sumwire_result sumwire_open(struct sumwire_comm **comm, const char *name, int rank, int size,
				 const struct sumwire_options *options)
{
	enum sumwire_result result = sumwire_open_start(comm, name, rank, size, options);

	if (result == SUMWIRE_OK && (result = join(*comm)) != SUMWIRE_OK) {
		sumwire_close(*comm);
		*comm = NULL;
	}
	return result;
}

static bool has_left(const struct sumwire_comm *comm, const void *argument UNUSED)
{
	return comm_is_over(comm);
}

void sumwire_close(struct sumwire_comm *comm)
{
	/* Another thread may have been halfway through a change to it when the process forked. */
	if (!comm || comm->inherited)
		return;
	pthread_mutex_lock(&comm->lock);
	member_close(comm->member, clock_now_ns());
	comm->deadline_ns = 0;
	comm_wait(comm, has_left, NULL);
	pthread_mutex_unlock(&comm->lock);
	service_remove(comm);
	destroy(comm);
}

void sumwire_abort(struct sumwire_comm *comm, const char *cause)
{
	if (!comm || comm->inherited)
		return;
	pthread_mutex_lock(&comm->lock);
	if (member_fault(comm->member) == WIRE_FAULT_NONE) {
		comm->aborted = true;
		member_abort(comm->member, cause ? cause : "aborted", clock_now_ns());
		comm->deadline_ns = 0;
		comm_push(comm);
	}
	pthread_mutex_unlock(&comm->lock);
}

enum sumwire_result sumwire_set_timeout(struct sumwire_comm *comm, uint64_t timeout_ms)
{
	if (!result_check_comm(comm))
		return SUMWIRE_ERROR_INVALID;
	if (!timeout_ms)
		return result_set(SUMWIRE_ERROR_INVALID, "the timeout must be above zero");
	pthread_mutex_lock(&comm->lock);
	comm->config.timeout_ns = MIN(timeout_ms, TIMEOUT_MAX_MS) * NS_PER_MS;
	member_set_timeout(comm->member, comm->config.timeout_ns);
	comm->deadline_ns = 0;
	comm_push(comm);
	pthread_mutex_unlock(&comm->lock);
	return SUMWIRE_OK;
}

int sumwire_fd(const struct sumwire_comm *comm)
{
	return comm ? comm->done_fd : -1;
}

enum sumwire_result sumwire_get_stats(struct sumwire_comm *comm, struct sumwire_stats *stats,
				      size_t stats_size)
{
	struct sumwire_stats all;
	struct member_stats member;

	if (!result_check_comm(comm))
		return SUMWIRE_ERROR_INVALID;
	if (!stats)
		return result_set(SUMWIRE_ERROR_INVALID, "the place for the statistics is NULL");
	pthread_mutex_lock(&comm->lock);
	all = comm->stats;
	member = member_stats(comm->member);
	all.tx_frames = comm->netdev->tx_frames;
	all.tx_bytes = comm->netdev->tx_bytes;
	all.fallback = member_fallback_text(comm->member);
	pthread_mutex_unlock(&comm->lock);
	all.transport = comm->netdev->ops->name;
	all.rx_capacity = comm->netdev->rx_capacity;
	all.chunks = member.chunks;
	all.retransmissions = member.retransmissions;
	all.saturated = member.saturated;
	all.lanes = member.lanes;
	all.mtu = member.mtu;
	all.algorithm = wire_algorithm_name(member.algorithm);
	all.last_algorithm = wire_algorithm_name(member.last_algorithm);
	all.peer_packets = member.peers.packets;
	all.peer_retransmissions = member.peers.retransmissions;
	all.peer_timeouts = member.peers.timeouts;
	all.peer_trimmed = member.peers.trimmed;
	memset(stats, 0, stats_size);
	memcpy(stats, &all, MIN(stats_size, sizeof(all)));
	return SUMWIRE_OK;
}

enum sumwire_result sumwire_get_fold_order(struct sumwire_comm *comm,
					   struct sumwire_fold_step *steps)
{
	const struct fold_step *order;

	if (!result_check_comm(comm))
		return SUMWIRE_ERROR_INVALID;
	if (!steps)
		return result_set(SUMWIRE_ERROR_INVALID, "the place for the steps is NULL");
	pthread_mutex_lock(&comm->lock);
	order = member_fold_order(comm->member);
	pthread_mutex_unlock(&comm->lock);
	if (!order)
		return result_set(SUMWIRE_ERROR_INVALID,
				  "tree \"%s\": it has no fold order, as its algorithm has other "
				  "bits or not all "
				  "ranks have joined",
				  comm->config.name);
	for (unsigned i = 0; i < comm->config.size; i++)
		steps[i] = (struct sumwire_fold_step){order[i].rank, order[i].merges};
	return SUMWIRE_OK;
}

const char *sumwire_version(void)
{
	return SUMWIRE_VERSION;
}
