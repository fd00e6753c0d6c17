#include "switch/running/commit.h"

#include "control/manager/reserve.h"
#include "switch/running/push.h"

/* One file of routes must not push all else out of the log. */
#define CHANGES_LOGGED_MAX 32

struct commit {
	struct running *running;
	struct topology *other; /* the draft; once they are swapped, what it replaces */
	json_t *changes;
	struct push_tables tables;
	struct timeline script; /* the new one, if it changes */
};

static void swap_bytes(void *a, void *b, size_t count)
{
	for (size_t done = 0; done < count;) {
		char held[1024];
		size_t part = MIN(sizeof(held), count - done);

		memcpy(held, (char *)a + done, part);
		memcpy((char *)a + done, (char *)b + done, part);
		memcpy((char *)b + done, held, part);
		done += part;
	}
}

/* The nodes and the links are always the same ones, and stay where they are in memory. */
static void swap_topologies(struct commit *commit)
{
	struct topology *own = commit->running->topology, *other = commit->other;
	const struct topology before = *own, after = *other;

	topology_swap(own, other);
	own->nodes = before.nodes;
	own->links = before.links;
	other->nodes = after.nodes;
	other->links = after.links;
	swap_bytes(own->nodes, other->nodes, own->node_count * sizeof(*own->nodes));
	swap_bytes(own->links, other->links, own->link_count * sizeof(*own->links));
}

static bool reserve_trees(struct running *running, struct error *err)
{
	struct manager *manager = running_manager(running);

	return !manager || manager_set_reservations(manager, running_now_ns(running), err);
}

/* All that can fail. The reservations come last, since they alone cannot be undone. */
static bool prepare(struct commit *commit, enum commit_mode mode, struct error *err)
{
	struct running *running = commit->running;

	return push_build(&commit->tables, running, commit->changes, err) &&
	       (!running->driver->prepare ||
		running->driver->prepare(running, commit->changes, err)) &&
	       (!CHANGES_TOUCH(commit->changes, "address") ||
		push_addresses(running, commit->other, running->topology, err)) &&
	       (mode == COMMIT_TRY || !CHANGES_TOUCH(commit->changes, "tree") ||
		reserve_trees(running, err));
}

static void undo(struct commit *commit)
{
	struct running *running = commit->running;

	swap_topologies(commit);
	if (CHANGES_TOUCH(commit->changes, "address"))
		push_addresses(running, commit->other, running->topology, &(struct error){0});
	if (running->driver->finish)
		running->driver->finish(running, NULL);
}

static void log_changes(struct running *running, json_t *changes)
{
	size_t count = json_object_size(changes), logged = 0;
	const char *key;
	json_t *change;

	json_object_foreach(changes, key, change) {
		if (logged++ == CHANGES_LOGGED_MAX) {
			running_log(running, LOG_KIND_CONFIG, "config", "and %zu more changes",
				    count - CHANGES_LOGGED_MAX);
			return;
		}

		json_t *line = topology_change_text(key, change);

		running_log(running, LOG_KIND_CONFIG, key, "%s", json_string_value(line) ?: key);
		json_decref(line);
	}
}

/* A rule that changes counts from 0 again, and so does a port on another device. */
static void forget_cleared(struct running *running, json_t *changes)
{
	const char *key;
	json_t *change;

	json_object_foreach(changes, key, change)
		if (!json_equal(json_object_get(json_object_get(change, "from"), "spec"),
				json_object_get(json_object_get(change, "to"), "spec")))
			json_object_del(running->cleared, key);
}

static void finish(struct commit *commit)
{
	struct running *running = commit->running;
	json_t *changes = commit->changes;

	log_changes(running, changes);
	push_changes(running, commit->other, changes, &commit->tables);
	forget_cleared(running, changes);
	if (json_object_get(changes, "script")) {
		timeline_free(&running->script);
		running->script = commit->script;
		commit->script = (struct timeline){0};
		timeline_start(&running->script, running_now_ns(running));
	}
	if (running->driver->finish)
		running->driver->finish(running, changes);
	if (CHANGES_TOUCH(changes, "port", "vlan", "host"))
		commit_pin_addresses(running);
	if (running_manager(running) && CHANGES_TOUCH(changes, "port", "vlan", "host"))
		manager_reconfigure(running_manager(running), running_now_ns(running));
	running_step_manager(running);
	if (running->observer)
		running->observer->changed(running->observer->context, changes);
}

static bool carry_out(struct commit *commit, enum commit_mode mode, struct error *err)
{
	bool is_prepared;

	if (json_object_get(commit->changes, "script") &&
	    !timeline_load(&commit->script, commit->other, err))
		return false;
	if (mode == COMMIT_PLAN || !json_object_size(commit->changes))
		return true;
	swap_topologies(commit);
	is_prepared = prepare(commit, mode, err);
	if (is_prepared && mode == COMMIT_APPLY)
		finish(commit);
	else
		undo(commit);
	return is_prepared;
}

/* Takes the draft, and returns the changes. */
static json_t *run_commit(struct running *running, struct topology *draft, enum commit_mode mode,
			  struct error *err)
{
	struct commit commit = {.running = running, .other = draft};
	bool is_done = draft && topology_check(draft, err) &&
		       ((commit.changes = topology_diff(running->topology, draft)) ||
			error_set(err, "out of memory")) &&
		       carry_out(&commit, mode, err);

	push_free(&commit.tables);
	timeline_free(&commit.script);
	topology_free(draft);
	if (is_done)
		return commit.changes;
	json_decref(commit.changes);
	return NULL;
}

struct topology *commit_begin(const struct running *running, struct error *err)
{
	struct topology *draft = topology_copy(running->topology);

	if (!draft)
		error_format(err, "out of memory");
	return draft;
}

bool commit_draft(struct running *running, struct topology *draft, struct error *err)
{
	json_t *changes = run_commit(running, draft, COMMIT_APPLY, err);
	bool is_done = changes;

	json_decref(changes);
	return is_done;
}

bool commit_draft_if(bool is_good, struct running *running, struct topology *draft,
		     struct error *err)
{
	if (is_good)
		return commit_draft(running, draft, err);
	topology_free(draft);
	return false;
}

bool commit_item(struct running *running, const char *key, const json_t *value, struct error *err)
{
	struct topology *draft = commit_begin(running, err);

	return commit_draft_if(draft && topology_patch(draft, key, value, err), running, draft,
			       err);
}

json_t *commit_patch(struct running *running, const json_t *changes, enum commit_mode mode,
		     struct error *err)
{
	struct topology *draft = commit_begin(running, err);

	if (draft && topology_patch_all(draft, changes, err))
		return run_commit(running, draft, mode, err);
	topology_free(draft);
	return NULL;
}

json_t *commit_match(struct running *running, const struct topology *wanted,
		     const struct commit_filter *filter, enum commit_mode mode, struct error *err)
{
	json_t *changes = topology_diff(running->topology, wanted), *change, *made;
	const char *key;
	void *next;

	if (!changes) {
		error_format(err, "out of memory");
		return NULL;
	}
	json_object_foreach_safe(changes, next, key,
				 change) if (filter && !filter->selects(filter->context, key))
		json_object_del(changes, key);
	made = commit_patch(running, changes, mode, err);
	json_decref(changes);
	return made;
}

bool commit_start(struct running *running, struct error *err)
{
	bool is_done = push_addresses(running, NULL, running->topology, err) &&
		       reserve_trees(running, err);

	running_step_manager(running);
	return is_done;
}

void commit_pin_addresses(struct running *running)
{
	struct error err;

	if (!push_addresses(running, NULL, running->topology, &err))
		running_log(running, LOG_KIND_ERROR, "config",
			    "a static address is not installed: %s", err.text);
}

void commit_unpin_addresses(struct running *running, uint32_t node, const char *port)
{
	const struct topology *topology = running->topology;
	json_t *removals = json_object();

	for (uint32_t i = 0; i < topology->address_count; i++) {
		const struct topology_address *address = &topology->addresses[i];
		char key[3 * NAME_SIZE];

		if (address->node != node || strcmp(address->port, port) != 0)
			continue;
		snprintf(key, sizeof(key), "address %s %s %u", topology->nodes[node].name,
			 mac_text(address->mac).text, address->vlan);
		json_object_set_new(removals, key, json_pack("{s:s}", "from", port));
	}
	if (json_object_size(removals))
		json_decref(commit_patch(running, removals, COMMIT_APPLY, &(struct error){0}));
	json_decref(removals);
}
