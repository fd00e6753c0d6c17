/* The hook by which a link tells recordings of a frame that it duplicates (hooks.h). */
#pragma once

#include "dataplane/capture/hooks.h"
#include "dataplane/capture/sink.h"

/* A sink that is `at_edge` gets the frame as a RECORD_QUEUED. */
#define capture_duplicate(node, port, frame) CAPTURE_HOOK(node, capture_on_duplicate(port, frame))

static inline void capture_on_duplicate(const struct port *port, const struct rte_mbuf *frame)
{
	const struct capture_sample sample = {port->node, port, frame};
	struct capture_record record = {.kind = RECORD_QUEUED, .captured = frame->pkt_len};
	struct capture_set *set = port->node->captures;

	pthread_mutex_lock(&set->lock);
	for (unsigned slot = 0; slot < CAPTURE_SINKS_MAX && frame_is_counted(frame); slot++) {
		struct capture_sink *sink = set->sinks[slot];

		if (sink && sink->config.at_edge &&
		    capture_sink_selects(sink, &sample, RECORD_DROP))
			capture_sink_write(sink, &sample, &record, NULL);
	}
	pthread_mutex_unlock(&set->lock);
}
