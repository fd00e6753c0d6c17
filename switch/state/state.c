#include "switch/state/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/fileset.h"
#include "base/rng.h"
#include "base/text.h"
#include "control/topology/fields.h"
#include "control/topology/json.h"
#include "switch/ports/tap_store.h"
#include "switch/rpc/edit.h"
#include "switch/runtime/control_channel.h"
#include "switch/state/file.h"
#include "switch/state/restore.h"

/* A device or a vhost peer may come back after the daemon. The waits double, to 102 s in all. */
#define RETRY_FIRST_NS (50 * NS_PER_MS)
#define RETRIES_MAX 11
/* A saved item may be what crashes the daemon. */
#define FAILED_RESTORES_MAX 3

struct state {
	const char *source;
	const json_t *options;
	struct topology *topology;
	struct topology *loaded; /* as it was in the file */
	struct live *live;       /* NULL until the start has succeeded */
	struct state_file file;
	struct tap_store *taps;
	json_t *owner;   /* what tells this daemon from another that has used its socket */
	json_t *saved;   /* what the file holds, or NULL */
	json_t *pending; /* the saved items that are still to be added */
	struct event *retry;
	unsigned retries;
	struct connection_listener connections;
	uint64_t script_origin_ns, script_date_ns; /* one instant, by each clock */
};

/* The topology's path stays the same through an edit, and its content through a move or a pipe. */
static json_t *describe_owner(const char *source, const struct topology *topology)
{
	json_t *document = topology_to_json(topology), *owner = NULL;
	char *text = json_dumps(document, JSON_COMPACT), path[PATH_MAX];
	struct stat status;
	bool is_file =
		realpath(source, path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);

	if (text)
		owner = json_pack("{s:s, s:o*, s:o}", "daemon",
				  topology->here ? topology->here->name : "", "path",
				  is_file ? json_string(path) : NULL, "hash",
				  json_sprintf("%016" PRIx64, hash_text(text)));
	free(text);
	json_decref(document);
	return owner;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool check_saved(const struct state *state, bool *is_foreign, struct error *err)
{
	json_t *owner, *taps, *changes;
	int failures = 0;

	if (json_unpack(state->saved, "{s:o, s:o, s:o, s?i}", "owner", &owner, "taps", &taps,
			"changes", &changes, "failed_restores", &failures) != 0 ||
	    !json_is_array(taps) || !json_is_object(changes))
		return error_set(err, "it is damaged, and lacks a part");
	*is_foreign = !agree(owner, state->owner, "daemon") ||
		      !(agree(owner, state->owner, "path") || agree(owner, state->owner, "hash"));
	if (*is_foreign)
		return error_set(err, "it is that of another daemon, whose topology was %s",
				 rpc_text(owner, "path") ?: "no file");
	return failures < FAILED_RESTORES_MAX ||
	       error_set(err, "%d starts in a row have ended while they restored it", failures);
}

static void read_saved(struct state *state)
{
	bool is_foreign = false;
	struct error cause;

	if (!state_file_open(&state->file, &cause)) {
		state_file_set_aside(&state->file, cause.text);
		return;
	}
	if (state->file.fd < 0)
		return;
	state->saved = state_file_read(&state->file, &cause);
	if (state->saved && check_saved(state, &is_foreign, &cause)) {
		tap_store_recover(state->taps, json_object_get(state->saved, "taps"));
		return;
	}
	json_decref(state->saved);
	state->saved = NULL;
	tap_store_recover(state->taps, NULL);
	if (is_foreign)
		tap_store_prune(state->taps, NULL);
	state_file_set_aside(&state->file, cause.text);
}

static bool check_not_topology(const struct state *state, const char *source, struct error *err)
{
	struct fileset files = {0};
	bool differs = fileset_add_input(&files, "the topology", source, err) &&
		       fileset_add_output(&files, "the saved state", state->file.path, err);

	fileset_free(&files);
	return differs;
}

static bool state_init(struct state *state, const char *socket, struct error *err)
{
	if (!state_file_init(&state->file, socket, err) ||
	    !check_not_topology(state, state->source, err) ||
	    !(state->taps = tap_store_create(state->file.path, err)))
		return false;
	state->owner = describe_owner(state->source, state->topology);
	state->loaded = topology_copy(state->topology);
	if (!state->owner || !state->loaded)
		return error_set(err, "out of memory");
	read_saved(state);
	state->pending = restore_merge(state->topology, json_object_get(state->saved, "changes"));
	return state->pending || error_set(err, "out of memory");
}

struct state *state_create(const char *socket, const char *source, const json_t *options,
			   struct topology *topology, struct error *err)
{
	struct state *state = calloc(1, sizeof(*state));

	if (!state) {
		error_format(err, "out of memory");
		return NULL;
	}
	state->source = source;
	state->options = options;
	state->topology = topology;
	if (state_init(state, socket, err))
		return state;
	state_destroy(state);
	return NULL;
}

struct tap_store *state_taps(struct state *state)
{
	return state->taps;
}

const struct topology *state_loaded(const struct state *state)
{
	return state->loaded;
}

struct connection_listing {
	const struct topology *topology;
	json_t *changes;
};

static void list_connection(void *context, uint32_t node, const char *name, bool up)
{
	struct connection_listing *listing = context;

	listing->changes = value_put(
		listing->changes,
		edit_key("connection %s %s", listing->topology->nodes[node].name, name).text,
		json_pack("{s:b}", "to", up));
}

/* A pending item is saved as if it were there, until another of its key is. */
static json_t *list_changes(struct state *state)
{
	struct connection_listing listing = {state->topology,
					     topology_diff(state->loaded, state->topology)};
	const char *key;
	json_t *value;
	void *next;

	live_visit_set_connections(state->live, list_connection, &listing);
	json_object_foreach_safe(state->pending, next, key, value)
	{
		json_t *own = topology_item(state->topology, key);
		json_t *from = topology_item(state->loaded, key);

		if (own && !changes_key_is(key, "order")) {
			json_object_del(state->pending, key);
		} else {
			json_object_del(listing.changes, key);
			if (!json_equal(from, value))
				listing.changes = value_put(
					listing.changes, key,
					json_pack("{s:O*, s:O}", "from", from, "to", value));
		}
		json_decref(own);
		json_decref(from);
	}
	return listing.changes;
}

/* NULL until a step has run. The date holds through a reboot, and the clock does not. */
static json_t *describe_script(struct state *state)
{
	struct running *running = live_running(state->live);
	const struct timeline *script = &running->script;

	if (!script->next)
		return NULL;
	if (state->script_origin_ns != script->origin_ns) {
		state->script_origin_ns = script->origin_ns;
		state->script_date_ns = running->driver->date_ns(running) -
					(running_now_ns(running) - script->origin_ns);
	}
	return json_pack("{s:I, s:i, s:s}", "started_ns", (json_int_t)state->script_date_ns,
			 "steps", script->next, "last", script->steps[script->next - 1].command);
}

/* A script that has been edited since starts from the beginning. */
static void resume_script(struct state *state)
{
	const json_t *saved = json_object_get(state->saved, "script");
	struct running *running = live_running(state->live);
	struct timeline *script = &running->script;
	uint64_t steps = rpc_integer(saved, "steps"), started_ns = rpc_integer(saved, "started_ns");
	uint64_t date_ns = running->driver->date_ns(running);

	if (steps < 1 || steps > script->count ||
	    strcmp(script->steps[steps - 1].command, rpc_text(saved, "last") ?: "") != 0)
		return;
	script->next = steps;
	timeline_start(script, running_now_ns(running) - (date_ns - MIN(date_ns, started_ns)));
}

static json_t *describe_state(struct state *state)
{
	return json_pack("{s:O, s:o, s:o, s:o*}", "owner", state->owner, "taps",
			 tap_store_names(state->taps), "changes", list_changes(state), "script",
			 describe_script(state));
}

static size_t count_changes(const json_t *whole)
{
	return json_object_size(json_object_get(whole, "changes"));
}

static bool write_if_changed(struct state *state, json_t *whole, struct error *err)
{
	if (!whole)
		return error_set(err, "out of memory");
	if (json_equal(whole, state->saved))
		return true;
	if (count_changes(whole) || json_array_size(json_object_get(whole, "taps")) ||
			    json_object_get(whole, "script")
		    ? !state_file_write(&state->file, whole, err)
		    : !state_file_remove(&state->file, err))
		return false;
	json_decref(state->saved);
	state->saved = json_incref(whole);
	return true;
}

/* A tap outlives a crash only while the file names it, so that a crash leaves none unlisted. */
static bool save(struct state *state, struct error *err)
{
	json_t *whole;
	bool saved;

	tap_store_prune(state->taps, state->topology);
	whole = describe_state(state);
	saved = write_if_changed(state, whole, err) && tap_store_persist(state->taps, err);
	json_decref(whole);
	if (!saved)
		fprintf(stderr, "sumwired: warning: a crash would lose the latest changes: %s\n",
			err->text);
	return saved;
}

void state_save(struct state *state)
{
	save(state, &(struct error){0});
}

static struct topology *load_again(const struct state *state, struct error *err)
{
	if (json_object_get(state->owner, "path"))
		return script_load_topology(state->source, state->options, err);
	error_format(err, "%s is no regular file; use `sumwire config apply`",
		     text_quote_path(state->source).text);
	return NULL;
}

/* Takes `loaded`. From now on the changes count from it. */
static void rebase(struct state *state, struct topology *loaded)
{
	topology_free(state->loaded);
	state->loaded = loaded;
	json_object_clear(state->pending);
}

void state_reload(struct state *state, const struct commit_filter *filter)
{
	struct running *running = live_running(state->live);
	struct error err;
	struct topology *loaded = load_again(state, &err);
	json_t *changes = loaded ? commit_match(running, loaded, filter, COMMIT_APPLY, &err) : NULL;
	size_t count = json_object_size(changes);

	if (changes) {
		rebase(state, loaded);
		running_log(running, LOG_KIND_DAEMON, "config", "%s is reloaded, with %zu change%s",
			    text_quote_path(state->source).text, count, count == 1 ? "" : "s");
	} else {
		topology_free(loaded);
		running_log(running, LOG_KIND_ERROR, "config", "the reload was refused: %s",
			    err.text);
	}
	json_decref(changes);
	state_save(state);
}

/* What `config apply` was given may well be the daemon's own file, after an edit. */
static void follow_apply(struct state *state)
{
	struct topology *loaded = load_again(state, &(struct error){0});
	json_t *changes = loaded ? topology_diff(loaded, state->topology) : NULL;

	json_object_clear(state->pending);
	if (changes && !json_object_size(changes))
		rebase(state, loaded);
	else
		topology_free(loaded);
	json_decref(changes);
}

/* Any other method may change something, so a new one cannot be forgotten here. */
static bool only_reads(const char *method)
{
	const char *verb = strchrnul(method, '.');

	return strcmp(verb, ".list") == 0 || strcmp(verb, ".show") == 0 ||
	       strcmp(method, "counters") == 0 || strcmp(verb, ".upload") == 0 ||
	       strncmp(method, "watch.", strlen("watch.")) == 0;
}

static void after_method(void *state, const char *method, json_t *result)
{
	struct error err;

	if (rpc_flag(result, "applied"))
		follow_apply(state);
	if (only_reads(method) || save(state, &err))
		return;
	text_sanitize(err.text);
	json_object_set_new(result, "unsaved", json_string(err.text));
}

static void note_restored(struct state *state, const char *key)
{
	fprintf(stderr, "sumwired: \"%s\" is restored\n", key);
	json_object_del(state->pending, key);
}

static bool set_connection(struct running *running, const char *key, bool up, struct error *err)
{
	struct name_text owner = {0}, name = {0};
	uint32_t node;

	static_assert(NAME_SIZE == 64, "the widths below");
	sscanf(key, "connection %63s %63s", owner.text, name.text);
	return topology_find_node(running->topology, owner.text, &node, err) &&
	       (running->driver->set_device(running, node, name.text, up) ||
		error_set(err, "%s has no such connection", owner.text));
}

/* The order of the rules is set once they are all there. */
static bool restore_item(struct state *state, const char *key, json_t *value, struct error *err)
{
	struct running *running = live_running(state->live);

	if (changes_key_is(key, "connection"))
		return set_connection(running, key, json_is_true(value), err);
	if (changes_key_is(key, "order") && CHANGES_TOUCH(state->pending, "rule"))
		return error_set(err, "some of the rules are not there");
	return commit_item(running, key, value, err);
}

/* With `is_last`, a failure is logged: at the first attempt, and at the last, which gives up. */
static void add_item(struct state *state, const char *key, json_t *value, bool is_last)
{
	struct error cause;

	if (restore_item(state, key, value, &cause)) {
		if (state->retries > 0)
			note_restored(state, key);
		else
			json_object_del(state->pending, key);
	} else if (is_last && state->retries == 0) {
		fprintf(stderr, "sumwired: warning: \"%s\" is not restored yet: %s\n", key,
			cause.text);
	} else if (is_last && state->retries == RETRIES_MAX) {
		restore_log_lost(key, value, cause.text);
		json_object_del(state->pending, key);
	}
}

/* Returns whether any was added. */
static bool add_each(struct state *state, bool is_last)
{
	size_t before = json_object_size(state->pending);
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(state->pending, next, key, value)
		add_item(state, key, value, is_last);
	return json_object_size(state->pending) < before;
}

/* In one commit, so that a port has its rules from its first frame. */
static void add_together(struct state *state)
{
	json_t *changes = json_object(), *value, *made;
	const char *key;

	json_object_foreach(state->pending, key, value)
		if (!changes_key_is(key, "connection"))
			changes = value_put(changes, key, json_pack("{s:O}", "to", value));
	made = changes ? commit_patch(live_running(state->live), changes, COMMIT_APPLY,
				      &(struct error){0})
		       : NULL;
	json_object_foreach(made ? changes : NULL, key, value)
		json_object_del(state->pending, key);
	json_decref(made);
	json_decref(changes);
}

static void add_pending(struct state *state)
{
	if (state->retries == 0 && json_object_size(state->pending))
		add_together(state);
	while (add_each(state, false))
		continue;
	add_each(state, true);
	state_save(state);
	if (json_object_size(state->pending))
		control_timer_set(state->retry,
				  clock_now_ns() + (RETRY_FIRST_NS << state->retries));
}

static void on_retry(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct state *state = context;

	state->retries++;
	add_pending(state);
}

/*
 * Items that are pending for this connection must apply from its first frame, not from the next
 * retry.
 */
static void on_connection_opened(void *context, const struct device *device UNUSED)
{
	struct state *state = context;
	size_t before = json_object_size(state->pending);
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(state->pending, next, key, value)
	{
		if (changes_key_is(key, "connection") &&
		    restore_item(state, key, value, &(struct error){0}))
			note_restored(state, key);
	}
	if (json_object_size(state->pending) < before)
		state_save(state);
}

/* Its items ended with it, and must not apply to the next connection of that name. */
static void on_connection_closed(void *context, const struct device *device UNUSED)
{
	struct state *state = context;

	if (count_changes(state->saved))
		state_save(state);
}

/* The save that follows a successful restore clears the count. */
static void count_restore_as_failed(struct state *state)
{
	json_int_t failures = json_integer_value(json_object_get(state->saved, "failed_restores"));

	json_object_set_new(state->saved, "failed_restores", json_integer(failures + 1));
	state_file_write(&state->file, state->saved, &(struct error){0});
}

bool state_restore(struct state *state, struct event_base *loop, struct live *live,
		   struct rpc_server *server, struct error *err)
{
	struct rpc_dispatcher *dispatcher = rpc_server_dispatcher(server);

	state->retry = evtimer_new(loop, on_retry, state);
	if (!state->retry)
		return error_set(err, "out of memory");
	state->live = live;
	state->connections =
		(struct connection_listener){on_connection_opened, on_connection_closed, state};
	live_listen_to_connections(live, &state->connections);
	dispatcher->after = after_method;
	dispatcher->observer = state;
	if (count_changes(state->saved)) {
		fprintf(stderr, "sumwired: the last run did not stop cleanly; restoring from %s\n",
			state->file.path);
		count_restore_as_failed(state);
	}
	resume_script(state);
	add_pending(state);
	return true;
}

static void discard(struct state *state)
{
	size_t count = count_changes(state->saved);
	struct error err;

	tap_store_prune(state->taps, NULL);
	if (!state_file_remove(&state->file, &err))
		fprintf(stderr, "sumwired: warning: %s\n", err.text);
	else if (count)
		printf("sumwired: stopping; the next start will not have the %zu change%s made at "
		       "run time\n",
		       count, count == 1 ? "" : "s");
}

void state_destroy(struct state *state)
{
	if (state->live) {
		live_listen_to_connections(state->live, NULL);
		discard(state);
	}
	if (state->retry)
		event_free(state->retry);
	if (state->taps)
		tap_store_destroy(state->taps);
	state_file_close(&state->file);
	json_decref(state->owner);
	topology_free(state->loaded);
	json_decref(state->saved);
	json_decref(state->pending);
	free(state);
}
