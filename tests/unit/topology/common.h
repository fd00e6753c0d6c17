/* What the topology tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "control/topology/topology.h"

/* cmocka's failures do not return, which the static analyser cannot see. */
#define fail_here(...) \
	do { \
		fail_msg(__VA_ARGS__); \
		abort(); \
	} while (0)

static inline void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_here("\"%s\" lacks \"%s\"", text, part);
}

static inline struct topology *must_load(const char *source, const json_t *options)
{
	struct error err;
	struct topology *topology = topology_load(source, options, &err);

	if (!topology)
		fail_here("%s", err.text);
	return topology;
}

/* A file in memory, whose path ends in "/99". It lasts until the next call. */
static inline const char *file_of_bytes(const void *bytes, size_t length)
{
	int fd = memfd_create("topology", 0);

	assert_int_equal(write(fd, bytes, length), length);
	assert_int_equal(dup2(fd, 99), 99);
	close(fd);
	return "/proc/self/fd/99";
}

static inline const char *file_of(const char *text)
{
	return file_of_bytes(text, strlen(text));
}

static inline void assert_refused(const char *source, const char *part)
{
	struct error err;

	if (topology_load(source, NULL, &err))
		fail_here("%s loaded, but should fail with \"%s\"", source, part);
	assert_contains(err.text, part);
}

static inline bool params_equal(const struct link_params *a, const struct link_params *b)
{
	return a->rate_bps == b->rate_bps && a->delay_ns == b->delay_ns &&
	       a->jitter_ns == b->jitter_ns && a->loss == b->loss && a->duplicate == b->duplicate &&
	       a->mtu == b->mtu && a->down == b->down;
}

/* Field by field, so that what topology_to_json forgot would show. Frees both. */
static inline void assert_same(struct topology *a, struct topology *b)
{
	assert_true(a->mtu == b->mtu && a->seed == b->seed && a->node_count == b->node_count &&
		    a->link_count == b->link_count && a->port_count == b->port_count);
	for (uint32_t i = 0; i < a->node_count; i++) {
		const struct topology_node *x = &a->nodes[i], *y = &b->nodes[i];

		assert_string_equal(x->name, y->name);
		assert_true(x->kind == y->kind && x->ip == y->ip && x->ageing_ns == y->ageing_ns &&
			    x->tree_buffers == y->tree_buffers);
	}
	for (uint32_t i = 0; i < a->link_count; i++) {
		assert_memory_equal(a->links[i].ends, b->links[i].ends, sizeof(a->links[i].ends));
		assert_true(params_equal(&a->links[i].params, &b->links[i].params));
	}
	for (uint32_t i = 0; i < a->port_count; i++) {
		assert_string_equal(a->ports[i].name, b->ports[i].name);
		assert_string_equal(a->ports[i].spec, b->ports[i].spec);
		assert_int_equal(a->ports[i].down, b->ports[i].down);
	}
	topology_free(a);
	topology_free(b);
}
