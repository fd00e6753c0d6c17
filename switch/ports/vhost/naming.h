/* Names a vhost port's connections. The control thread calls it. */
#pragma once

#include "switch/ports/port.h"

/* The port's name, a dot and the lowest number that gives a name of its own. */
void vhost_name_connection(const struct live_port *port, char name[NAME_SIZE]);
