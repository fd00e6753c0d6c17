#include "switch/rpc/recording.h"

#include "control/topology/fields.h"
#include "control/topology/script.h"
#include "control/topology/write.h"
#include "switch/rpc/fdb.h"
#include "switch/rpc/route.h"
#include "switch/rpc/script_lines.h"

static bool is_recording(const struct capture_sink *sink)
{
	return sink && sink->config.at_edge;
}

/* Sinks come and go only while this thread waits for it. */
static bool has_any(const struct recordings *recordings)
{
	for (unsigned slot = 0; slot < CAPTURE_SINKS_MAX; slot++)
		if (is_recording(recordings->set->sinks[slot]))
			return true;
	return false;
}

static void note(struct recordings *recordings, uint64_t time_ns, const char *line)
{
	struct capture_set *set = recordings->set;

	pthread_mutex_lock(&set->lock);
	for (unsigned slot = 0; slot < CAPTURE_SINKS_MAX; slot++)
		if (is_recording(set->sinks[slot]))
			capture_sink_note(set->sinks[slot], time_ns, line);
	pthread_mutex_unlock(&set->lock);
}

static void on_changed(void *context, json_t *changes)
{
	struct recordings *recordings = context;
	const struct running *running = recordings->running;
	json_t *lines = has_any(recordings) ? script_lines(changes) : NULL, *line;
	size_t i;

	json_array_foreach(lines, i, line)
		note(recordings, running->pushed_ns, json_string_value(line));
	json_decref(lines);
}

/* What changes no item of the topology. Of a host's ports, a replay has only the tap. */
static void on_logged(void *context, enum log_kind kind, const char *subject, const char *text)
{
	struct recordings *recordings = context;
	char line[4 * NAME_SIZE], node[NAME_SIZE], state[NAME_SIZE];

	if (kind == LOG_KIND_RESTART)
		snprintf(line, sizeof(line), "switch restart %s", subject);
	else if (kind == LOG_KIND_CONFIG &&
		 sscanf(text, "port tap of %63s is set %63s", node, state) == 2)
		snprintf(line, sizeof(line), "port set tap --switch %s --%s", node, state);
	else
		return;
	note(recordings, running_now_ns(recordings->running), line);
}

/* Without its script, whose steps are recorded as the changes that they make. */
static char *write_topology(const struct topology *running)
{
	struct topology *topology = topology_copy(running);
	char *text;

	if (!topology)
		return NULL;
	topology_clear_script(topology);
	text = topology_to_yaml(topology);
	topology_free(topology);
	return text;
}

static char *write_addresses(struct running *running)
{
	json_t *by_node = json_object();
	char *text;

	for (uint32_t i = 0; i < running->topology->node_count; i++)
		by_node = value_put(by_node, running->topology->nodes[i].name,
				    json_pack("{s:o, s:o}", "addresses",
					      fdb_list_node(running, NULL, i), "neighbours",
					      neighbour_list_node(running, NULL, i)));
	text = json_dumps(by_node, JSON_COMPACT);
	json_decref(by_node);
	return text;
}

/* Takes the text, which is NULL without memory. */
static bool note_start(struct capture_session *session, char *text, struct error *err)
{
	bool is_noted = (text || error_set(err, "out of memory")) &&
			(capture_sink_note(&session->sink, 0, text) ||
			 error_set(err, "the fabric's state does not fit; give a larger --buffer"));

	free(text);
	return is_noted;
}

bool recordings_start(struct recordings *recordings, struct capture_session *session,
		      struct error *err)
{
	struct running *running = recordings->running;

	if (running->topology->here)
		return error_set(err, "a fabric of several daemons cannot be recorded; run its "
				      "topology as a lab, or use `sumwire capture` at each daemon");
	recordings->observer = (struct running_observer){on_changed, on_logged, recordings};
	running->observer = &recordings->observer;
	return note_start(session, write_topology(running->topology), err) &&
	       note_start(session, write_addresses(running), err);
}

void recordings_end(struct recordings *recordings)
{
	if (recordings->running->observer == &recordings->observer)
		recordings->running->observer = NULL;
}
