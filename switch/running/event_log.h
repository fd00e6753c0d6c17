/*
 * What has happened, in order, for `sumwire log`. It keeps the latest EVENT_LOG_SIZE events. The
 * caller owns the struct, which starts zeroed. One thread.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/log.h"

#define EVENT_LOG_SIZE 4096

struct event_log {
	uint64_t count; /* of all events so far, and so the sequence number of the last */
	json_t *events[EVENT_LOG_SIZE];
};

void event_log_add(struct event_log *log, uint64_t time_ns, enum log_kind kind, const char *subject,
		   const char *text);
/* A new array of the events that it still has with a sequence number above `after`. */
json_t *event_log_list(const struct event_log *log, uint64_t after);
void event_log_free(struct event_log *log);
