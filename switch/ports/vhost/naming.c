#include "switch/ports/vhost/naming.h"

#include <stdlib.h>

#include "control/topology/link.h"
#include "switch/ports/device.h"

/* Of a vhost port's connections: more than a node has ports and connections, in four digits. */
#define NUMBERS_MAX (4 * NODE_PORTS_MAX)

/* Notes the number of a name that is `stem` and a number. */
static void note_number(const char *name, const char *stem, bool is_taken[NUMBERS_MAX])
{
	size_t length = strlen(stem);

	if (strncmp(name, stem, length) == 0)
		is_taken[MIN(strtoul(name + length, NULL, 10), NUMBERS_MAX - 1)] = true;
}

/* Truncated names of different ports may collide, so it checks all of the node's. */
void vhost_name_connection(const struct live_port *port, char name[NAME_SIZE])
{
	bool is_taken[NUMBERS_MAX] = {true};
	const struct live_port *other;
	const struct device *device;
	char stem[NAME_SIZE - 4];
	uint32_t link;

	snprintf(stem, sizeof(stem), "%.*s.", (int)sizeof(stem) - 2, port->config.name);
	LIST_FOREACH(other, &port->list->ports, entry) {
		if (other->config.node != port->config.node)
			continue;
		note_number(other->config.name, stem, is_taken);
		LIST_FOREACH(device, &other->devices, siblings)
			note_number(device->name, stem, is_taken);
	}
	for (unsigned number = 1; number < NUMBERS_MAX; number++) {
		if (is_taken[number])
			continue;
		snprintf(name, NAME_SIZE, "%s%u", stem, number);
		if (!topology_find_link_port(port->list->topology, port->config.node, name, &link))
			return;
	}
}
