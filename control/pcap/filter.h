/*
 * A pcap-filter(7) expression over Ethernet frames, with a few words for our own protocol. Once it
 * is made, any thread may match.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct capture_filter;

struct capture_filter *capture_filter_create(const char *text, struct error *err);
void capture_filter_destroy(struct capture_filter *filter);
/* Whether the expression compiles. */
bool capture_filter_check(const char *text, struct error *err);
/* The same, and whether it names no host, which libpcap would look up in the DNS. */
bool rule_filter_check(const char *text, struct error *err);

/* The first `captured` bytes of a frame of `length` are at `bytes`. */
bool capture_filter_matches(const struct capture_filter *filter, const void *bytes,
			    uint32_t captured, uint32_t length);
