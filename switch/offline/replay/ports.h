/*
 * The access ports of a replay, each an interface of the output: one on every host's NIC, one in
 * place of every port that the topology lists or its script adds, and those that the captures need.
 * No device is opened. One thread.
 */
#pragma once

#include "switch/offline/replay/output.h"
#include "switch/offline/runner/runner.h"
#include "switch/running/timeline.h"

struct replay_port {
	struct replay_ports *ports;
	struct access_port *access;
	uint32_t node, index;
	uint64_t in, out; /* frames */
	char name[CAPTURE_NAME_SIZE];
	char listed_as[NAME_SIZE]; /* its name in the topology, if it is a switch's configured port
				    */
	bool down;
};

struct replay_ports {
	struct topology *topology;
	struct runner *runner;
	struct rte_mempool *pool;
	struct output *output;
	uint64_t time_offset_ns;   /* from virtual time to the captures', modulo 2^64 */
	bool starved;              /* a frame was lost for want of buffers */
	json_t *by_name;           /* indices */
	struct replay_port **list; /* hosts by rank, then configured ports, then the others */
	uint32_t count, configured_count;
	uint8_t *scratch;
};

/* Set the first four members, which are borrowed, and zero the rest. */
bool replay_ports_start(struct replay_ports *ports, const struct timeline *script,
			struct error *err);
/* Before the simulation is destroyed. It may not have started. */
void replay_ports_stop(struct replay_ports *ports);

/* Adds one to a switch. A name that is taken gets "#2" and so on. */
struct replay_port *replay_ports_add(struct replay_ports *ports, uint32_t node, const char *name,
				     struct error *err);
struct replay_port *replay_ports_find(const struct replay_ports *ports, const char *name);

/* After a change of the topology's ports. One that it does not have stays down. */
void replay_ports_follow(struct replay_ports *ports);
