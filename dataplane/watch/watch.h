/* Captures and traces: what a node shows of its frames while somebody looks. Its worker only. */
#pragma once

#include "dataplane/port.h"

struct watch;

/* The time is node->now_ns. The port of a drop is NULL if the switch made the frame. */
#define watch_ingress(node, port, frame) ((void)(node), (void)(port), (void)(frame))
#define watch_egress(node, port, frame) ((void)(node), (void)(port), (void)(frame))
#define watch_drop(node, port, frame, reason) \
	((void)(node), (void)(port), (void)(frame), (void)(reason))

/* Notes a decision in words, as printf does. The arguments cost nothing unless it is traced. */
#define TRACE(node, frame, ...) ((void)(node), (void)(frame), (void)sizeof(printf(__VA_ARGS__)))
