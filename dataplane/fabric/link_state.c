#include "dataplane/fabric/link_state.h"

#include "base/clock.h"
#include "dataplane/shard/handoff.h"

#define EVENT_RETRY_NS NS_PER_MS

bool node_send_event(struct node *node, enum node_event_kind kind, const struct port *port)
{
	const struct node_config *config = &node->config;
	struct node_event event = {.kind = kind, .node = config->index, .from.node = config->index};

	if (port) {
		event.from.port = port->id;
		event.link.port = port_slot(port);
		event.link.works = port_is_live(port);
		event.link.quality = port->quality;
	}
	return config->send_event(config->context, &event);
}

void link_state_flush(struct node *node)
{
	node->event_retry_ns = node->now_ns + EVENT_RETRY_NS;
	if (node->restart_pending && !node_send_event(node, EVENT_RESTARTED, NULL))
		return;
	node->restart_pending = false;
	for (unsigned slot = 0; slot < node->link_count; slot++) {
		struct port *port = node->slots[slot];

		if ((port->change_pending || port->quality_pending) &&
		    !node_send_event(node, port->change_pending ? EVENT_LINK : EVENT_LINK_MEASURED,
				     port))
			return;
		port->change_pending = port->quality_pending = false;
	}
	node->event_retry_ns = TIME_NEVER;
}

void node_link_changed(struct node *node, struct port *port)
{
	port->change_pending = !port->is_proxy;
	link_state_flush(node);
}

void link_state_set_silent(struct port *port, bool is_silent)
{
	const struct node_config *config = &port->node->config;
	struct node_event event = {
		.kind = EVENT_LOG, .log_kind = LOG_KIND_LINK, .node = config->index};

	error_format(&event.line, "%s: the link to %s %s", config->node_table->names[config->index],
		     port->status.name,
		     is_silent ? "is silent: it answers no probe" : "answers again");
	config->send_event(config->context, &event);
	port->status.silent = is_silent;
	port->node->status.links_silenced += is_silent;
	handoff_port_update(port, HANDOFF_SILENT, is_silent);
	node_link_changed(port->node, port);
}

void link_state_set_quality(struct port *port, const struct link_quality *quality)
{
	port->quality = *quality;
	port->quality_pending = true;
	link_state_flush(port->node);
}
