#include "switch/offline/replay/lab_drops.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/units.h"
#include "control/pcap/case.h"
#include "control/pcap/identity.h"
#include "control/pcap/reader.h"
#include "control/topology/link.h"
#include "dataplane/node.h"
#include "switch/fabric/faults_attach.h"
#include "switch/offline/replay/window.h"

/* How much sooner or later than in the lab a frame may meet its fault: below ARP's 1 s. */
#define SHIFT_MAX_NS (400 * NS_PER_MS)
/* How long after the lab's drop a frame may reach its last hop: below TCP's timeout. */
#define TRANSIT_MAX_NS (50 * NS_PER_MS)
/* And how long before it, by a shorter queue. */
#define LEAD_MAX_NS NS_PER_MS

/* Beside the drop reasons. */
enum {
	EVENT_DUPLICATED = DROP_REASON_COUNT,
	EVENT_UNKNOWN,
};

/* What depends on the way that a frame took, or on how soon the lab's routes followed a change. */
static const enum drop_reason route_reasons[] = {DROP_LINK_LOSS, DROP_NO_ROUTE, DROP_LINK_DOWN,
						 DROP_RESTART};

struct lab_drops {
	struct fault_source source;
	struct lab_drops_config config;
	struct capture_reader *reader;
	enum capture_result result; /* of the last read */
	uint64_t read_ns;           /* its time */
	struct window window;       /* those around the present; an entry's number is its event */
	json_t *faults;             /* a set */
	uint64_t counts[DROP_REASON_COUNT];
	struct error failure;
};

/* An interface of the file is named "NODE:PORT REASON" or "NODE REASON". */
static const char *interface_of(const struct lab_drops *drops, const struct capture_packet *packet)
{
	uint32_t count;

	return capture_interfaces(drops->reader, &count)[packet->interface].name;
}

static unsigned event_of(const char *interface)
{
	const char *name = strrchr(interface, ' ') ?: " ";

	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		if (strcmp(name + 1, drop_label(reason)->name) == 0)
			return reason;
	return strcmp(name + 1, CASE_DUPLICATED) == 0 ? EVENT_DUPLICATED : EVENT_UNKNOWN;
}

static bool is_route_reason(uint64_t event)
{
	for (size_t i = 0; i < ARRAY_SIZE(route_reasons); i++)
		if (event == route_reasons[i])
			return true;
	return false;
}

static void read_next(struct lab_drops *drops)
{
	struct capture_packet packet;

	drops->result = capture_read(drops->reader, &packet, &drops->failure);
	if (drops->result != CAPTURE_PACKET)
		return;

	unsigned event = event_of(interface_of(drops, &packet));
	struct window_keys keys = {.of[WINDOW_BY_IDENTITY] = capture_identify(&packet).packet};

	drops->read_ns = packet.time_ns;
	packet.captured = 0;
	if (event < DROP_REASON_COUNT)
		drops->counts[event]++;
	if ((is_route_reason(event) || event == DROP_RULE || event == DROP_BAD_FCS ||
	     event == EVENT_DUPLICATED) &&
	    !window_add(&drops->window, &packet, event, &keys)) {
		drops->result = CAPTURE_FAILED;
		error_format(&drops->failure, "out of memory");
	}
}

static void move_window(struct lab_drops *drops, uint64_t now_ns)
{
	struct window *window = &drops->window;

	for (;;) {
		struct window_entry *oldest = window_oldest(window);

		if (oldest &&
		    oldest->packet.time_ns + (window_is_full(window) ? 0 : SHIFT_MAX_NS) < now_ns)
			window_remove(window, oldest);
		else if (drops->result == CAPTURE_PACKET && !window_is_full(window) &&
			 drops->read_ns <= now_ns + SHIFT_MAX_NS)
			read_next(drops);
		else
			return;
	}
}

/* The interface's name without the reason. */
static struct link_text place_of(const struct lab_drops *drops, const struct window_entry *entry)
{
	const char *interface = interface_of(drops, &entry->packet);
	struct link_text place;

	text_format(place.text, sizeof(place.text), "%.*s", (int)strcspn(interface, " "),
		    interface);
	return place;
}

static struct link_text name_port(const struct topology *topology, const struct port *port)
{
	struct link_text name;

	snprintf(name.text, sizeof(name.text), "%s:%s",
		 topology->nodes[port->node->config.index].name, port->status.name);
	return name;
}

/* A frame as it leaves a port. */
struct sighting {
	uint64_t now_ns;
	bool is_flood;
	struct window_entry *first; /* of what the lab did to it, or NULL */
};

static struct sighting look_up(struct lab_drops *drops, const struct port *sender,
			       const struct rte_mbuf *frame)
{
	uint8_t copy[CAPTURE_IDENTITY_BYTES];
	struct sighting seen = {.now_ns = sender->node->now_ns + *drops->config.time_offset_ns};
	struct capture_packet packet = {.length = frame->pkt_len,
					.captured = MIN(frame->pkt_len, sizeof(copy))};

	move_window(drops, seen.now_ns);
	if (drops->window.bytes &&
	    (packet.bytes = rte_pktmbuf_read(frame, 0, packet.captured, copy))) {
		seen.is_flood = packet.bytes[0] & 1 || frame_meta(frame)->target == TARGET_FLOOD;
		seen.first = window_first(&drops->window, WINDOW_BY_IDENTITY,
					  capture_identify(&packet).packet);
	}
	return seen;
}

static unsigned event_of_fault(const struct fault *fault)
{
	if (fault->kind == FAULT_RULE)
		return fault->rule->action == RULE_DROP ? DROP_RULE : DROP_BAD_FCS;
	return fault->kind == FAULT_LOSS ? DROP_LINK_LOSS : EVENT_DUPLICATED;
}

/* A rule's drop may count at the receiving end. */
static bool is_at_fault(const struct topology *topology, const struct fault *fault,
			const char *place)
{
	return strcmp(place, name_port(topology, fault->sender).text) == 0 ||
	       (fault->kind == FAULT_RULE &&
		strcmp(place, name_port(topology, fault->receiver).text) == 0);
}

static bool take_event(struct lab_drops *drops, const struct fault *fault)
{
	struct sighting seen = look_up(drops, fault->sender, fault->frame);

	for (struct window_entry *entry = seen.first;
	     entry && entry->packet.time_ns <= seen.now_ns + SHIFT_MAX_NS;
	     entry = window_next(entry, WINDOW_BY_IDENTITY)) {
		if (entry->number == event_of_fault(fault) &&
		    is_at_fault(drops->config.topology, fault, place_of(drops, entry).text)) {
			window_remove(&drops->window, entry);
			return true;
		}
	}
	return false;
}

/* Whether the lab had this fault at that sending port. */
static bool is_recorded(struct lab_drops *drops, const struct fault *fault, const char *place)
{
	const struct rule *rule = fault->rule;
	char text[2 * RULE_FILTER_SIZE];

	if (fault->kind != FAULT_RULE)
		snprintf(text, sizeof(text), "%s of %s on %s",
			 fault->kind == FAULT_LOSS ? "loss" : "duplicates",
			 units_fraction(fault->share).text, place);
	else if (rule->selector == RULE_SHARE)
		snprintf(text, sizeof(text), "rule %s on %s: share %s, burst %u", rule->name, place,
			 units_fraction(rule->share).text, rule->burst);
	else
		snprintf(text, sizeof(text), "rule %s on %s: %s %" PRIu64 ", burst %u", rule->name,
			 place, rule->selector == RULE_NTH ? "nth" : "every", rule->n, rule->burst);
	if (fault->kind == FAULT_RULE)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), ", %s '%s'",
			 rule->action == RULE_DROP ? "drop" : "corrupt", rule->filter);
	if (drops->config.writes_faults)
		json_object_set_new_nocheck(drops->faults, text, json_true());
	return json_object_get(drops->faults, text);
}

static void override(struct fault_source *source, const struct fault *fault, bool *takes)
{
	struct lab_drops *drops = CONTAINER_OF(source, struct lab_drops, source);

	if (is_recorded(drops, fault, name_port(drops->config.topology, fault->sender).text))
		*takes = take_event(drops, fault);
}

/* A link's loss does so if the link is between switches, and as lossy as it was in the lab. */
static bool still_applies(struct lab_drops *drops, const struct window_entry *entry)
{
	const struct topology *topology = drops->config.topology;
	struct link_text place = place_of(drops, entry);
	uint32_t link;

	if (entry->number != DROP_LINK_LOSS)
		return is_route_reason(entry->number);
	if (!topology_find_link(topology, place.text, &link, &(struct error){0}))
		return false;

	const struct topology_link *lossy = &topology->links[link];

	return MAX(lossy->ends[0], lossy->ends[1]) < topology->switch_count &&
	       lossy->params.loss > 0 &&
	       is_recorded(drops, &(struct fault){.share = lossy->params.loss}, place.text);
}

/* It has come round the lab's drop, by another path or by routes that were ready sooner. */
static enum drop_reason drop_at_last_hop(struct fault_source *source, const struct port *sender,
					 const struct rte_mbuf *frame)
{
	struct lab_drops *drops = CONTAINER_OF(source, struct lab_drops, source);
	struct sighting seen = look_up(drops, sender, frame);

	for (struct window_entry *entry = seen.is_flood ? NULL : seen.first;
	     entry && entry->packet.time_ns <= seen.now_ns + LEAD_MAX_NS;
	     entry = window_next(entry, WINDOW_BY_IDENTITY)) {
		if (entry->packet.time_ns + TRANSIT_MAX_NS >= seen.now_ns &&
		    still_applies(drops, entry)) {
			enum drop_reason reason = entry->number;

			window_remove(&drops->window, entry);
			return reason;
		}
	}
	return DROP_REASON_COUNT;
}

static bool read_faults(struct lab_drops *drops, struct error *err)
{
	const char *path = drops->config.faults_path;
	json_t *list, *fault;
	size_t i;

	if (drops->config.writes_faults || access(path, F_OK) != 0)
		return true;
	list = json_load_file(path, 0, NULL);

	bool is_read = json_is_array(list);

	json_array_foreach(list, i, fault)
		json_object_set_new(drops->faults, json_string_value(fault), json_true());
	json_decref(list);
	return is_read || error_set(err, "%s is not a list of faults; record the case again",
				    text_quote_path(path).text);
}

static bool write_faults(const struct lab_drops *drops, struct error *err)
{
	struct outfile file;
	const char *text;
	json_t *list, *unused;

	if (!outfile_open(&file, drops->config.faults_path, err))
		return false;
	list = json_array();
	json_object_foreach(drops->faults, text, unused)
		json_array_append_new(list, json_string(text));
	json_dumpf(list, file.stream, JSON_INDENT(1));
	fputc('\n', file.stream);
	json_decref(list);
	return outfile_commit(&file, err);
}

struct lab_drops *lab_drops_open(const struct lab_drops_config *config, struct error *err)
{
	struct lab_drops *drops = calloc(1, sizeof(*drops));

	error_format(err, "out of memory");
	if (!drops || !(drops->reader = capture_open(config->path, err))) {
		free(drops);
		error_prepend(err, "%s", text_quote_path(config->path).text);
		return NULL;
	}
	drops->source = (struct fault_source){override, drop_at_last_hop};
	drops->config = *config;
	drops->faults = json_object();
	if (read_faults(drops, err))
		return drops;
	lab_drops_close(drops);
	return NULL;
}

void lab_drops_close(struct lab_drops *drops)
{
	if (!drops)
		return;
	capture_close(drops->reader);
	window_free(&drops->window);
	json_decref(drops->faults);
	free(drops);
}

void lab_drops_attach(struct lab_drops *drops, struct fabric *fabric, uint64_t now_ns)
{
	for (uint32_t i = 0; i < drops->config.topology->node_count; i++)
		faults_attach(fabric_node(fabric, i, now_ns), &drops->source);
}

bool lab_drops_finish(struct lab_drops *drops, struct error *err)
{
	move_window(drops, TIME_NEVER - SHIFT_MAX_NS);
	if (drops->result == CAPTURE_FAILED)
		return error_set(err, "%s: %s", text_quote_path(drops->config.path).text,
				 drops->failure.text);
	return !drops->config.writes_faults || write_faults(drops, err);
}

void lab_drops_compare(const struct lab_drops *drops, struct replay_summary *summary)
{
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		if (drops->counts[reason] != summary->drops[reason])
			summary_warn(summary,
				     "the lab dropped %" PRIu64
				     " as %s, and the replay drops %" PRIu64,
				     drops->counts[reason], drop_label(reason)->name,
				     summary->drops[reason]);
}
