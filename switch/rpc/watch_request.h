/* The parameters of watch.capture and watch.trace, checked against the fabric. Control thread. */
#pragma once

#include "dataplane/capture/sink.h"
#include "switch/running/running.h"

struct watch_request {
	struct capture_config config;
	uint64_t duration_ns; /* TIME_NEVER for no limit */
	uint64_t buffer_bytes;
};

bool watch_request_read(struct running *running, const json_t *params, bool traces,
			struct watch_request *request, struct error *err);
