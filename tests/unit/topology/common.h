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

#include "control/topology/json.h"
#include "control/topology/load.h"
#include "control/topology/write.h"
#include "dataplane/api/rule.h"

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

/* `parts` are a file's text and then part of its error, again and again, up to a NULL. */
static inline void assert_all_refused(const char *const *parts)
{
	for (; *parts; parts += 2)
		assert_refused(file_of(parts[0]), parts[1]);
}

static inline bool params_equal(const struct link_params *a, const struct link_params *b)
{
	return a->rate_bps == b->rate_bps && a->delay_ns == b->delay_ns &&
	       a->jitter_ns == b->jitter_ns && a->loss == b->loss && a->duplicate == b->duplicate &&
	       a->mtu == b->mtu && a->down == b->down;
}

static inline bool qos_equal(const struct qos_settings *a, const struct qos_settings *b)
{
	for (unsigned i = 0; i < CLASS_PAUSE; i++) {
		const struct class_settings *x = &a->classes[i], *y = &b->classes[i];

		if (x->dscp != y->dscp || x->buffer_bytes != y->buffer_bytes ||
		    x->ecn_min_bytes != y->ecn_min_bytes || x->ecn_max_bytes != y->ecn_max_bytes ||
		    x->ecn_percent != y->ecn_percent || x->weight != y->weight ||
		    x->strict != y->strict)
			return false;
	}
	return a->pfc_dscp == b->pfc_dscp && a->pfc_watchdog_ns == b->pfc_watchdog_ns;
}

static inline bool vlans_equal(const struct port_vlans *a, const struct port_vlans *b)
{
	return a->untagged == b->untagged && a->is_trunk == b->is_trunk &&
	       memcmp(a->tagged, b->tagged, sizeof(a->tagged)) == 0;
}

static inline bool settings_equal(const struct settings *a, const struct settings *b)
{
	return a->balance == b->balance && a->tcp == b->tcp && a->keep_order == b->keep_order &&
	       a->feedback_priority == b->feedback_priority && a->ecn == b->ecn &&
	       a->trim == b->trim && a->retransmit_room == b->retransmit_room &&
	       a->spray_dscp == b->spray_dscp && a->trim_dscp == b->trim_dscp &&
	       a->uet_port == b->uet_port && a->flowlet_gap_ns == b->flowlet_gap_ns &&
	       a->snooping == b->snooping && a->querier == b->querier &&
	       a->flood_unregistered == b->flood_unregistered &&
	       a->query_interval_ns == b->query_interval_ns && qos_equal(&a->qos, &b->qos);
}

static inline void assert_same_members(const struct topology *a, const struct topology *b)
{
	assert_int_equal(a->member_count, b->member_count);
	for (uint32_t i = 0; i < a->member_count; i++) {
		const struct topology_member *x = &a->members[i], *y = &b->members[i];

		assert_true(mac_equal(x->group, y->group) && x->vlan == y->vlan &&
			    x->node == y->node);
		assert_memory_equal(x->address, y->address, sizeof(x->address));
		assert_string_equal(x->port, y->port);
	}
}

#define assert_same_array(a, b, array, count) \
	do { \
		assert_int_equal((a)->count, (b)->count); \
		if ((a)->count) \
			assert_memory_equal((a)->array, (b)->array, \
					    (a)->count * sizeof(*(a)->array)); \
	} while (0)

static inline void assert_same_lists(const struct topology *a, const struct topology *b)
{
	assert_same_array(a, b, vlans, vlan_count);
	assert_same_array(a, b, routes, route_count);
	assert_same_array(a, b, neighbours, neighbour_count);
	assert_same_array(a, b, addresses, address_count);
	assert_true(a->rule_count == b->rule_count && a->tree_count == b->tree_count &&
		    a->step_count == b->step_count);
	for (uint32_t i = 0; i < a->rule_count; i++)
		assert_true(rule_equal(&a->rules[i], &b->rules[i]));
	for (uint32_t i = 0; i < a->tree_count; i++) {
		assert_string_equal(a->trees[i].name, b->trees[i].name);
		assert_int_equal(a->trees[i].lanes, b->trees[i].lanes);
		assert_same_array(&a->trees[i], &b->trees[i], hosts, host_count);
	}
	for (uint32_t i = 0; i < a->step_count; i++) {
		assert_int_equal(a->steps[i].at_ns, b->steps[i].at_ns);
		assert_string_equal(a->steps[i].command, b->steps[i].command);
	}
}

/* Field by field, so that what topology_to_json forgot would show. Frees both. */
static inline void assert_same(struct topology *a, struct topology *b)
{
	assert_true(a->mtu == b->mtu && a->seed == b->seed && a->node_count == b->node_count &&
		    a->link_count == b->link_count && a->port_count == b->port_count);
	for (uint32_t i = 0; i < a->node_count; i++) {
		const struct topology_node *x = &a->nodes[i], *y = &b->nodes[i];

		assert_string_equal(x->name, y->name);
		assert_true(x->kind == y->kind && x->ip == y->ip &&
			    x->prefix_bits == y->prefix_bits && x->ageing_ns == y->ageing_ns &&
			    x->tree_buffers == y->tree_buffers && x->tree_quota == y->tree_quota);
		assert_true(settings_equal(&x->settings, &y->settings));
		assert_true(vlans_equal(&x->vlans, &y->vlans) && ip_equal(x->ip6, y->ip6));
	}
	for (uint32_t i = 0; i < a->link_count; i++) {
		assert_memory_equal(a->links[i].ends, b->links[i].ends, sizeof(a->links[i].ends));
		assert_int_equal(a->links[i].parallel, b->links[i].parallel);
		assert_true(params_equal(&a->links[i].params, &b->links[i].params));
	}
	for (uint32_t i = 0; i < a->port_count; i++) {
		assert_string_equal(a->ports[i].name, b->ports[i].name);
		assert_string_equal(a->ports[i].spec, b->ports[i].spec);
		assert_int_equal(a->ports[i].down, b->ports[i].down);
		assert_int_equal(a->ports[i].node, b->ports[i].node);
		assert_true(vlans_equal(&a->ports[i].vlans, &b->ports[i].vlans));
		assert_true(params_equal(&a->ports[i].params, &b->ports[i].params));
	}
	assert_same_members(a, b);
	assert_same_lists(a, b);
	topology_free(a);
	topology_free(b);
}

/* From the long form and from the short one. Frees the topology. */
static inline void assert_reads_back(struct topology *topology)
{
	json_t *json = topology_to_json(topology);
	char *text = json_dumps(json, JSON_INDENT(2)), *yaml = topology_to_yaml(topology);

	if (!text || !yaml)
		fail_here("out of memory");
	assert_same(must_load(file_of(yaml), NULL), topology_copy(topology));
	assert_same(must_load(file_of(text), NULL), topology);
	free(yaml);
	free(text);
	json_decref(json);
}
