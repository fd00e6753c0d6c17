/*
 * The interfaces of a lab host. These functions change the caller's network namespace, so only a
 * process or a thread that is in the host's calls them.
 */
#pragma once

#include "control/lab/addressing.h"

#define LAB_IFACE "eth0"

/* The same address for libnl, or NULL. */
struct nl_addr *lab_address_create(struct ip_address address);

bool lab_loopback_up(struct error *err);

/* Makes LAB_IFACE, addressed, routed and up. Returns its descriptor, or -1. */
int lab_tap_create(const struct lab_addressing *addressing, struct error *err);
/* Changes what differs between the two, and leaves what the host's user has added. */
bool lab_tap_update(const struct lab_addressing *before, const struct lab_addressing *after,
		    struct error *err);
