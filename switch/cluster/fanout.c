#include "switch/cluster/fanout.h"

#include <stdlib.h>

#include "switch/cluster/leader.h"

static void free_if_over(struct fanout *fanout)
{
	if (fanout->pending || !fanout->released)
		return;
	for (uint32_t i = 0; i < fanout->part_count; i++)
		json_decref(fanout->parts[i].answer);
	json_decref(fanout->result);
	free(fanout);
}

static void release(struct rpc_deferred *waiting)
{
	struct fanout *fanout = CONTAINER_OF(waiting, struct fanout, waiting);

	fanout->released = true;
	free_if_over(fanout);
}

static void take_answer(struct remote_request *call, json_t *answer)
{
	struct part *part = CONTAINER_OF(call, struct part, call);
	struct fanout *fanout = part->fanout;

	part->answer = answer;
	if (--fanout->pending == 0 && !fanout->released)
		rpc_deferred_finish(&fanout->waiting);
	free_if_over(fanout);
}

json_t *fanout_start(struct cluster *cluster, struct peer *only, json_t *result, const char *method,
		     json_t *params, struct error *err)
{
	const struct topology *topology = cluster->topology;
	struct fanout *fanout =
		calloc(1, sizeof(*fanout) + topology->daemon_count * sizeof(struct part));

	if (!fanout) {
		json_decref(result);
		return rpc_result(NULL, err);
	}
	*fanout = (struct fanout){.waiting.release = release, .result = result};
	for (struct peer *peer = cluster->peers; peer < cluster->peers + topology->daemon_count;
	     peer++) {
		if (peer->index == topology->manager || (only && peer != only))
			continue;

		struct part *part = &fanout->parts[fanout->part_count++];

		*part = (struct part){{.done = take_answer}, fanout, peer, NULL};
		fanout->pending += peer->connected;
		if (peer->connected)
			leader_call(peer, method, params, &part->call);
	}
	rpc_server_defer(cluster->server, &fanout->waiting);
	if (!fanout->pending)
		rpc_deferred_finish(&fanout->waiting);
	return json_null();
}

static json_t *find_named(const json_t *items, const json_t *name)
{
	json_t *item;
	size_t i;

	json_array_foreach(items, i, item)
		if (json_equal(json_object_get(item, "name"), name))
			return item;
	return NULL;
}

/*
 * The leader lists every link and rule, and a follower adds what it knows of them. Pools are not
 * shared.
 */
static void merge(json_t *result, json_t *other)
{
	json_t *value, *item;
	const char *key;
	size_t i;

	json_object_foreach(other, key, value) {
		json_t *own = json_object_get(result, key);

		if (json_is_array(own) && (strcmp(key, "links") == 0 || strcmp(key, "rules") == 0))
			json_array_foreach(value, i, item)
				json_object_update_missing(
					find_named(own, json_object_get(item, "name")), item);
		else if (json_is_array(own))
			json_array_extend(own, value);
		else if (strcmp(key, "pools") != 0)
			json_object_update(own, value);
	}
}

static void note_unreachable(json_t *result, const struct peer *peer)
{
	const struct topology *topology = peer->cluster->topology;
	json_t *links = json_object_get(result, "links");

	if (!json_object_get(result, "unreachable"))
		json_object_set_new(result, "unreachable", json_array());
	json_array_append_new(json_object_get(result, "unreachable"), json_string(peer_name(peer)));
	for (uint32_t i = 0;
	     json_array_size(links) == topology->link_count && i < topology->link_count; i++)
		if (topology->nodes[topology->links[i].ends[0]].daemon == peer->index ||
		    topology->nodes[topology->links[i].ends[1]].daemon == peer->index)
			json_object_set_new(json_array_get(links, i), "unreachable", json_true());
}

json_t *fanout_result_of(const struct part *part, struct error *err)
{
	json_t *result = json_object_get(part->answer, "result");

	if (!part->answer)
		error_format(err, "daemon %s is unreachable: %s", peer_name(part->peer),
			     part->peer->cause.text);
	else if (!result)
		error_format(err, "daemon %s: %s", peer_name(part->peer),
			     rpc_text(part->answer, "error") ?: "it gave no answer");
	return result;
}

struct fanout *fanout_of_request(const struct cluster *cluster)
{
	struct rpc_deferred *waiting = rpc_server_deferred(cluster->server);

	return waiting ? CONTAINER_OF(waiting, struct fanout, waiting) : NULL;
}

json_t *fanout_combine(const struct fanout *fanout, json_t *result, bool merges, struct error *err)
{
	for (uint32_t i = 0; result && i < fanout->part_count; i++) {
		const struct part *part = &fanout->parts[i];

		if (!part->answer) {
			note_unreachable(result, part->peer);
		} else if (!fanout_result_of(part, err)) {
			json_decref(result);
			return NULL;
		} else if (merges) {
			merge(result, fanout_result_of(part, err));
		}
	}
	return result;
}
