/*
 * The addresses and neighbours that a recorded lab's nodes had learned when the recording began.
 * Without them a replay would flood what the lab sent one way, and ask hosts that cannot answer. No
 * state.
 */
#pragma once

#include "switch/fabric/fabric.h"

/* Once the ports are plugged in. An address whose place the fabric lacks is left out. */
bool lab_addresses_load(const char *path, const struct topology *topology, struct fabric *fabric,
			uint64_t now_ns, struct error *err);
