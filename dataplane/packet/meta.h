/*
 * All of a frame's metadata. It is in three parts of the mbuf, by how long each has to last:
 *
 *   frame_meta   in the dynamic fields, from where the frame enters the fabric to where it leaves
 *   frame_seq    in the hash field, on TCP segments that are to be resequenced
 *   queue_entry  in the private area, while the frame is in a queue or on a link
 *
 * Clones and copies inherit the first two. The headers are parsed once, by classify.c on the first
 * node, and later stages and nodes read the result here. Offload requests are in offload.h.
 */
#pragma once

#include <assert.h>
#include <stdbool.h>

#include <rte_mbuf.h>

#include "base/heap.h"
#include "base/macros.h"

#define TARGET_FLOOD UINT16_MAX
#define TARGET_UNKNOWN (UINT16_MAX - 1) /* the first switch is to look its address up */
/* Plus a link's slot, a target port on which a NIC floods the frame. No port's id is so low. */
#define TARGET_PORT_RELAY 1U

enum traffic {
	TRAFFIC_OTHER,
	TRAFFIC_FRAGMENT,
	TRAFFIC_TCP,
	TRAFFIC_ROCE,
	TRAFFIC_MRC,
	TRAFFIC_UET,
	TRAFFIC_TREE, /* our protocol, from or to a switch */
	TRAFFIC_PEER, /* our protocol, between members */
};

/* Link-local messages between neighbours. */
enum probe {
	PROBE_NONE,
	PROBE_MONITOR,    /* see monitor/monitor.h; it never enters a node */
	PROBE_CONGESTION, /* see fabric/notify.h */
	PROBE_PAUSE,      /* see egress/pfc.h */
};

struct frame_meta {
	uint16_t origin, target; /* nodes */
	uint32_t origin_port;    /* the id of its access port; 0 if a switch made it */
	uint32_t target_port;    /* 0 to look its address up */
	uint32_t trace;          /* 0 unless it is traced */
	uint32_t flow;           /* a hash of its addresses and ports */
	uint16_t generation;     /* of the FIB that it follows; 0 until a node has chosen */
	uint16_t hops;           /* links crossed */
	/* No bit-field crosses a byte, so each is read as it was written, without a stall. */
	uint8_t class : 3;      /* an enum egress_class; the default lets each node choose */
	uint8_t redirected : 1; /* its first target sent it on to another */
	uint8_t has_seq : 1;    /* it has a frame_seq */
	uint8_t probe : 2;      /* an enum probe; 0 for any other frame */
	uint8_t has_vlan : 1;   /* its VLAN is in the mbuf, and not in a tag: see tag.h */

	/* What its headers say. */
	uint8_t traffic;
	uint8_t ecn_capable : 1, is_ip : 1, dscp : 6;
	uint8_t unordered : 1; /* its protocol tolerates reordering */
	uint8_t feedback : 1, retransmitted : 1;
	uint8_t in_sequence : 1;            /* its flow's data and feedback must stay in order */
	uint8_t for_any_switch : 1;         /* sent to our protocol's well-known address */
	uint8_t vlan_tags : 2, is_ipv6 : 1; /* where its IP header is, and which */
};

static_assert(sizeof(struct frame_meta) <= RTE_SIZEOF_FIELD(struct rte_mbuf, dynfield1),
	      "drivers use it only while we do not: see switch/ports/ethdev/queue.c");

static inline struct frame_meta *frame_meta(const struct rte_mbuf *frame)
{
	return (struct frame_meta *)frame->dynfield1;
}

/* Whether counters and captures have it. */
static inline bool frame_is_counted(const struct rte_mbuf *frame)
{
	return likely(!frame_meta(frame)->probe) || frame_meta(frame)->probe == PROBE_PAUSE;
}

/* See fabric/sequence.h. A GSO frame has a number for each of its segments. */
struct __attribute__((may_alias)) frame_seq {
	uint32_t number, count;
};

static inline struct frame_seq *frame_seq(const struct rte_mbuf *frame)
{
	static_assert(sizeof(struct frame_seq) <= sizeof(frame->hash), "it lies in the hash");
	return (struct frame_seq *)&frame->hash;
}

struct queue_entry {
	struct rte_mbuf *next;
	struct heap_node arrival;
	uint16_t in_slot; /* the ingress port, while it is held for resequencing */
	uint16_t buffers; /* how many are charged to its class's budget */
	uint8_t class;    /* an enum egress_class */
	bool is_delayed;  /* by a rule, while it is on a cable */
	/* In a traffic class: the id of the ingress port that is charged for it, or 0; and how
	 * much. */
	uint32_t pfc_port, pfc_bytes;
};

static inline struct queue_entry *queue_entry(struct rte_mbuf *frame)
{
	return (struct queue_entry *)(frame + 1);
}

static inline struct rte_mbuf *frame_of_timer(struct heap_node *arrival)
{
	return (struct rte_mbuf *)CONTAINER_OF(arrival, struct queue_entry, arrival) - 1;
}

/* A FIFO, linked through the queue entries. Zeroed, it is empty. */
struct frame_list {
	struct rte_mbuf *head, *tail;
};

static inline void frame_list_push(struct frame_list *list, struct rte_mbuf *frame)
{
	queue_entry(frame)->next = NULL;
	*(list->head ? &queue_entry(list->tail)->next : &list->head) = frame;
	list->tail = frame;
}

/* NULL if it is empty. */
static inline struct rte_mbuf *frame_list_pop(struct frame_list *list)
{
	struct rte_mbuf *frame = list->head;

	if (frame)
		list->head = queue_entry(frame)->next;
	return frame;
}
