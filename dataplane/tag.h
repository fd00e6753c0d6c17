/*
 * What the fabric knows of a frame beyond its bytes. The node where it enters writes the tag. It
 * lies in the mbuf's dynamic fields, which the driver reserves, so clones and copies have it too.
 */
#pragma once

#include <assert.h>

#include <rte_mbuf.h>

#define TARGET_FLOOD UINT16_MAX
#define TARGET_UNKNOWN (UINT16_MAX - 1) /* the first switch is to look its address up */

struct frame_tag {
	uint16_t origin, target; /* nodes */
	uint32_t origin_port;    /* the id of the edge where it entered; 0 if a switch made it */
	uint32_t target_port;    /* 0 to look its address up */
	uint16_t generation;     /* of the routes that it follows; 0 until a node has chosen */
	uint16_t hops;           /* links crossed */
	uint32_t trace;          /* 0 unless it is traced */
	uint8_t class;           /* its enum egress_class on switches */
	bool redirected;         /* its first target knew better */
};

static_assert(sizeof(struct frame_tag) <= 28, "drivers need the last 8 bytes for a timestamp");

static inline struct frame_tag *frame_tag(const struct rte_mbuf *frame)
{
	return (struct frame_tag *)frame->dynfield1;
}
