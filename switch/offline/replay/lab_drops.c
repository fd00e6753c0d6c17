#include "switch/offline/replay/lab_drops.h"

#include <inttypes.h>

#include "base/rng.h"
#include "base/units.h"
#include "control/pcap/identity.h"
#include "control/pcap/reader.h"
#include "dataplane/node.h"
#include "switch/fabric/faults.h"
#include "switch/offline/replay/window.h"

/* How much sooner or later than in the lab a frame may meet its fault: below ARP's 1 s. */
#define SHIFT_MAX_NS (400 * NS_PER_MS)

struct lab_drops {
	struct fault_source source;
	struct lab_drops_config config;
	struct capture_reader *reader;
	enum capture_result result; /* of the last read */
	uint64_t read_ns;           /* its time */
	struct window window;       /* the drops around the present that chance may have decided */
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

static enum drop_reason reason_of(const char *interface)
{
	const char *name = strrchr(interface, ' ');
	enum drop_reason reason = 0;

	while (reason < DROP_REASON_COUNT &&
	       (!name || strcmp(name + 1, drop_label(reason)->name) != 0))
		reason++;
	return reason;
}

static uint64_t key_of(const struct capture_packet *packet, enum drop_reason reason)
{
	return hash_add(capture_identify(packet).packet, reason);
}

static void read_next(struct lab_drops *drops)
{
	struct capture_packet packet;

	drops->result = capture_read(drops->reader, &packet, &drops->failure);
	if (drops->result != CAPTURE_PACKET)
		return;

	enum drop_reason reason = reason_of(interface_of(drops, &packet));
	struct window_keys keys = {.of[WINDOW_BY_IDENTITY] = key_of(&packet, reason)};

	drops->read_ns = packet.time_ns;
	packet.captured = 0;
	if (reason < DROP_REASON_COUNT)
		drops->counts[reason]++;
	if ((reason == DROP_LINK_LOSS || reason == DROP_RULE || reason == DROP_BAD_FCS) &&
	    !window_add(&drops->window, &packet, 0, &keys)) {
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

static bool is_switch(const struct topology *topology, const char *name, size_t length)
{
	for (uint32_t i = 0; i < topology->switch_count; i++)
		if (strncmp(topology->nodes[i].name, name, length) == 0 &&
		    !topology->nodes[i].name[length])
			return true;
	return false;
}

static bool is_between_switches(const struct topology *topology, const char *place)
{
	size_t length = strcspn(place, ": ");

	return place[length] == ':' && is_switch(topology, place, length) &&
	       is_switch(topology, place + length + 1, strcspn(place + length + 1, "/ "));
}

static bool is_at(const char *interface, const char *place)
{
	return strncmp(interface, place, strlen(place)) == 0 && interface[strlen(place)] == ' ';
}

static struct link_text name_port(const struct topology *topology, const struct port *port)
{
	struct link_text name;

	snprintf(name.text, sizeof(name.text), "%s:%s",
		 topology->nodes[port->node->config.index].name, port->status.name);
	return name;
}

/*
 * A rule's drop may count at the receiving end. A sprayed frame may take another link than it did
 * in the lab, but each copy of a flood has its own.
 */
static bool is_same_place(const struct lab_drops *drops, const struct fault *fault,
			  const char *interface, bool is_flood)
{
	const struct topology *topology = drops->config.topology;
	struct link_text sender = name_port(topology, fault->sender);

	return is_at(interface, sender.text) ||
	       (fault->rule && is_at(interface, name_port(topology, fault->receiver).text)) ||
	       (!is_flood && is_between_switches(topology, sender.text) &&
		is_between_switches(topology, interface));
}

static bool take_drop(struct lab_drops *drops, const struct fault *fault)
{
	uint8_t copy[CAPTURE_IDENTITY_BYTES];
	uint64_t now_ns = fault->sender->node->now_ns + *drops->config.time_offset_ns;
	struct capture_packet packet = {.length = fault->frame->pkt_len};
	enum drop_reason reason = !fault->rule                       ? DROP_LINK_LOSS
				  : fault->rule->action == RULE_DROP ? DROP_RULE
								     : DROP_BAD_FCS;

	packet.captured = MIN(packet.length, sizeof(copy));
	if (!(packet.bytes = rte_pktmbuf_read(fault->frame, 0, packet.captured, copy)))
		return false;
	move_window(drops, now_ns);
	for (struct window_entry *entry =
		     window_first(&drops->window, WINDOW_BY_IDENTITY, key_of(&packet, reason));
	     entry && entry->packet.time_ns <= now_ns + SHIFT_MAX_NS;
	     entry = window_next(entry, WINDOW_BY_IDENTITY)) {
		if (is_same_place(drops, fault, interface_of(drops, &entry->packet),
				  packet.bytes[0] & 1)) {
			window_remove(&drops->window, entry);
			return true;
		}
	}
	return false;
}

static bool is_recorded(struct lab_drops *drops, const struct fault *fault)
{
	const struct rule *rule = fault->rule;
	struct link_text sender = name_port(drops->config.topology, fault->sender);
	char text[2 * RULE_FILTER_SIZE];

	if (!rule)
		snprintf(text, sizeof(text), "loss of %s on %s", units_fraction(fault->loss).text,
			 sender.text);
	else if (rule->selector == RULE_SHARE)
		snprintf(text, sizeof(text), "rule %s on %s: share %s, burst %u", rule->name,
			 sender.text, units_fraction(rule->share).text, rule->burst);
	else
		snprintf(text, sizeof(text), "rule %s on %s: %s %" PRIu64 ", burst %u", rule->name,
			 sender.text, rule->selector == RULE_NTH ? "nth" : "every", rule->n,
			 rule->burst);
	if (!drops->config.faults)
		json_object_set_new(drops->faults, text, json_true());
	return json_object_get(drops->faults, text);
}

static void override(struct fault_source *source, const struct fault *fault, bool *loses)
{
	struct lab_drops *drops = CONTAINER_OF(source, struct lab_drops, source);

	if (is_recorded(drops, fault))
		*loses = take_drop(drops, fault);
}

struct lab_drops *lab_drops_open(const struct lab_drops_config *config, struct error *err)
{
	struct lab_drops *drops = calloc(1, sizeof(*drops));
	json_t *fault;
	size_t i;

	error_format(err, "out of memory");
	if (!drops || !(drops->reader = capture_open(config->path, err))) {
		free(drops);
		error_prepend(err, "%s", text_quote_path(config->path).text);
		return NULL;
	}
	drops->source.override = override;
	drops->config = *config;
	drops->faults = json_object();
	json_array_foreach(config->faults, i, fault)
		json_object_set_new(drops->faults, json_string_value(fault), json_true());
	return drops;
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
		faults_set_source(fabric_node(fabric, i, now_ns), &drops->source);
}

bool lab_drops_finish(struct lab_drops *drops, struct error *err)
{
	move_window(drops, TIME_NEVER - SHIFT_MAX_NS);
	return drops->result != CAPTURE_FAILED ||
	       error_set(err, "%s: %s", text_quote_path(drops->config.path).text,
			 drops->failure.text);
}

json_t *lab_drops_faults(const struct lab_drops *drops)
{
	json_t *faults = json_array(), *unused;
	const char *text;

	json_object_foreach(drops->faults, text, unused)
		json_array_append_new(faults, json_string(text));
	return faults;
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
