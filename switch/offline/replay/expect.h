/*
 * Compares a replay's output with an earlier one as it comes. While they agree, that takes a packet
 * of each. Where they do not, it reads a bounded part ahead to find which packet is which, so that
 * one loss is told as one loss. One thread.
 */
#pragma once

#include "control/pcap/identity.h"
#include "control/pcap/tolerance.h"
#include "switch/offline/replay/summary.h"

struct expectation;

/* The path is borrowed. */
struct expectation *expect_open(const char *path, struct tolerance tolerance, struct error *err);
void expect_close(struct expectation *expectation);

void expect_packet(struct expectation *expectation, const char *port,
		   const struct capture_packet *packet);

/* The fabric has dropped this packet, which explains it if it is missing. `reason` is static. */
void expect_drop(struct expectation *expectation, struct capture_identity identity,
		 uint64_t time_ns, const char *reason, const char *place);

/* After the last packet. Appends to `differences`. False if the expectation could not be read. */
bool expect_finish(struct expectation *expectation, json_t *differences, struct error *err);
