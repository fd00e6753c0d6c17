#include "switch/cluster/config_sync.h"

#include <stdlib.h>

#include "control/topology/json.h"
#include "control/topology/load.h"

/* The items of one daemon, or those of all the others. */
struct ownership {
	const struct topology *topology;
	uint32_t daemon;
	bool is_inverted;
};

static uint32_t own_index(const struct topology *topology)
{
	return topology->here - topology->daemons;
}

uint32_t config_sync_owner(const struct topology *topology, const char *key)
{
	char name[NAME_SIZE];
	uint32_t node;

	if (!changes_key_is(key, "port") && !changes_key_is(key, "address"))
		return topology->manager;
	key += strcspn(key, " ") + 1;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(key, " "), key);
	return topology_find_node(topology, name, &node, &(struct error){0})
		       ? topology->nodes[node].daemon
		       : topology->manager;
}

bool config_sync_concerns(const struct topology *topology, uint32_t daemon, json_t *changes)
{
	const char *key;
	json_t *change;

	json_object_foreach(changes, key, change)
		if (config_sync_owner(topology, key) == daemon)
			return true;
	return false;
}

static bool is_owned(const void *context, const char *key)
{
	const struct ownership *ownership = context;

	return (config_sync_owner(ownership->topology, key) == ownership->daemon) !=
	       ownership->is_inverted;
}

/* A tunnel's devices are each machine's own affair. */
static bool is_synced(const void *ownership, const char *key)
{
	return is_owned(ownership, key) &&
	       !(changes_key_is(key, "link") && strcmp(strrchr(key, ' '), " devices") == 0);
}

void config_sync_send(struct peer *peer)
{
	channel_send_json(peer->channel, CHANNEL_TOPOLOGY,
			  topology_to_json(peer->cluster->topology));
}

void config_sync_publish(struct cluster *cluster, json_t *changes)
{
	const struct topology *topology = cluster->topology;

	if (cluster->is_patching || (!topology_manager_is_here(topology) &&
				     !config_sync_concerns(topology, own_index(topology), changes)))
		return;
	for (uint32_t i = 0; i < topology->daemon_count; i++)
		if (cluster->peers[i].connected)
			config_sync_send(&cluster->peers[i]);
}

static struct topology *load_message(const void *bytes, size_t length, struct error *err)
{
	char *text = strndup(bytes, length);
	struct topology_source *source =
		text ? topology_source_from_text("its topology", text, err) : NULL;
	struct topology *topology = source ? topology_load_source(source, NULL, NULL, err) : NULL;

	if (!text)
		error_format(err, "out of memory");
	topology_source_free(source);
	free(text);
	return topology;
}

void config_sync_take(struct peer *peer, const void *bytes, size_t length)
{
	struct cluster *cluster = peer->cluster;
	const struct topology *topology = cluster->topology;
	bool leads = topology_manager_is_here(topology);
	struct ownership sent = {topology, leads ? peer->index : own_index(topology), !leads};
	struct error *err = &cluster->sync_failure;
	struct topology *theirs = load_message(bytes, length, err);
	json_t *changes =
		theirs ? commit_match(cluster->running, theirs,
				      &(struct commit_filter){is_synced, &sent}, COMMIT_APPLY, err)
		       : NULL;

	if (changes)
		err->text[0] = '\0';
	else
		running_log(cluster->running, LOG_KIND_ERROR, peer_name(peer),
			    "the configuration from daemon %s is not applied: %s", peer_name(peer),
			    err->text);
	json_decref(changes);
	topology_free(theirs);
	state_save(cluster->state);
}

void config_sync_reload(struct cluster *cluster)
{
	const struct topology *topology = cluster->topology;
	struct ownership own = {topology, topology->here ? own_index(topology) : 0, false};

	state_reload(cluster->state,
		     topology->here ? &(struct commit_filter){is_owned, &own} : NULL);
}
