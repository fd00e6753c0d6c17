#include "switch/workers/workers.h"

#include <pthread.h>
#include <stdlib.h>

#include "dataplane/shard/shard.h"

struct workers {
	unsigned count;

	struct shards *shards;       /* NULL for one worker */
	struct policy *first_policy; /* the first shard's, once that has started */
	struct fabric *fabrics[WORKERS_MAX];
	struct worker *each[WORKERS_MAX];
	pthread_mutex_t callers;
};

static bool add_worker(struct workers *workers, const struct topology *topology,
		       const struct pools *pools, const struct fabric_hooks *hooks,
		       const cpu_set_t *cpus, struct error *err)
{
	unsigned index = workers->count;
	struct shard *shard = workers->shards ? &workers->shards->each[index] : NULL;
	struct fabric *fabric = fabric_create_shard(topology, pools, hooks, shard, err);

	if (!fabric)
		return false;
	fabric_set_host_pause(fabric, HOST_PAUSE_NS);
	fabric_set_policy(fabric, workers->first_policy, 0);
	workers->each[index] = worker_start(fabric, shard, workers->each, cpus, err);
	if (!workers->each[index]) {
		fabric_set_policy(fabric, NULL, 0);
		fabric_destroy(fabric);
		return false;
	}
	workers->fabrics[workers->count++] = fabric;
	return true;
}

struct workers *workers_start(const struct topology *topology, const struct pools *pools,
			      const struct workers_config *config, const struct fabric_hooks *hooks,
			      struct error *err)
{
	struct workers *workers = malloc(sizeof(*workers));
	bool ok;

	error_format(err, "no memory for the workers");
	if (!workers)
		return NULL;
	*workers = (struct workers){.callers = PTHREAD_MUTEX_INITIALIZER};
	ok = (config->count == 1 ||
	      (workers->shards = shards_create(config->count, topology->link_count))) &&
	     (workers->first_policy = policy_create(topology, NULL, err));
	for (unsigned i = 0; ok && i < config->count; i++)
		ok = add_worker(workers, topology, pools, &hooks[i],
				config->is_pinned ? &config->cpus[i] : NULL, err);
	if (ok)
		return workers;
	if (!workers->count)
		policy_destroy(workers->first_policy);
	workers_stop(workers);
	return NULL;
}

void workers_stop(struct workers *workers)
{
	for (unsigned i = 0; i < workers->count; i++)
		worker_stop(workers->each[i]);
	for (unsigned i = 0; i < workers->count; i++) {
		worker_free(workers->each[i]);
		fabric_destroy(workers->fabrics[i]);
	}
	if (workers->shards)
		shards_destroy(workers->shards);
	free(workers);
}

unsigned workers_size(const struct workers *workers)
{
	return workers->count;
}

struct worker *workers_worker(const struct workers *workers, unsigned index)
{
	return workers->each[index];
}

void workers_call(struct workers *workers, worker_function *function, void *argument)
{
	pthread_mutex_lock(&workers->callers);
	for (unsigned i = 0; i < workers->count; i++)
		worker_call(workers->each[i], function, argument);
	pthread_mutex_unlock(&workers->callers);
}

void workers_call_one(struct workers *workers, unsigned index, worker_function *function,
		      void *argument)
{
	pthread_mutex_lock(&workers->callers);
	worker_call(workers->each[index], function, argument);
	pthread_mutex_unlock(&workers->callers);
}

static void do_nothing(UNUSED struct fabric *fabric, UNUSED void *argument, UNUSED uint64_t now_ns)
{
}

void workers_sync(struct workers *workers)
{
	workers_call(workers, do_nothing, NULL);
}

void workers_lock(struct workers *workers)
{
	pthread_mutex_lock(&workers->callers);
}

void workers_unlock(struct workers *workers)
{
	pthread_mutex_unlock(&workers->callers);
}
