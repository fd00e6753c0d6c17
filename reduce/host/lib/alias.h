/*
 * How a kernel's socket reaches a bypass attachment. The attachment shares its IP address with its
 * host, whose kernel would take the datagram. So it has a second address, made from its MAC
 * address, for which it answers ARP. No state; any thread.
 */
#pragma once

#include "reduce/wire/endpoint.h"

#define ALIAS_ARP_BYTES 42

/* Makes a random address recognizable as that of a bypass attachment. */
void alias_brand(struct wire_endpoint *address);

/* The alias of a branded endpoint, and the plain address of any other. */
uint32_t alias_ip(const struct wire_endpoint *endpoint);

/* Whether the frame is an ARP request for the alias of `address`. */
bool alias_is_asked_for(const struct wire_endpoint *address, const void *frame, size_t bytes);
/* Writes ALIAS_ARP_BYTES. */
void alias_answer(const struct wire_endpoint *address, const void *request, void *reply);
