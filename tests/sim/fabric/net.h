/* Any topology on virtual time, with a station on each host and port that logs what reaches it. */
#pragma once

#include "switch/offline/runner/runner.h"
#include "tests/unit/flow/packet.h"

#define STATIONS_MAX 40
#define EVERYBODY 0xff

/* h1 and h2 on fast links, with four slow paths between them that differ in delay. */
#define SKEWED_PATHS \
	"switches: [a, b, p1, p2, p3, p4]\nhosts: 2\nlink_defaults: {rate: 200M}\nlinks:\n" \
	"- {ends: h1:a, rate: 1G}\n- {ends: h2:b, rate: 1G}\n- a:p1\n- a:p2\n- a:p3\n- a:p4\n" \
	"- {ends: b:p1, delay: 100us}\n- {ends: b:p2, delay: 400us}\n" \
	"- {ends: b:p3, delay: 700us}\n- {ends: b:p4, delay: 1ms}\n"

struct arrival {
	struct packet packet;
	uint32_t length;
	uint64_t time_ns;
};

struct station {
	struct access_port *access;
	unsigned count;
	struct arrival *log;
	/* PFC frames are not logged. Its streams wait while priority 3 is paused, unless it is
	 * deaf. */
	unsigned pauses;
	bool is_paused, is_deaf;
};

/* Serials rise from the packet's, and so do source ports if there are several flows. */
struct stream {
	struct packet packet;
	uint64_t every_ns; /* 0 for as fast as the NIC takes them */
	uint64_t due_ns;
	unsigned count, flows, sent;
};

extern struct net {
	struct topology *topology;
	struct runner *runner;
	uint64_t early_drops[DROP_REASON_COUNT]; /* while it was opened */
	unsigned station_count;
	struct station stations[STATIONS_MAX];
} net;

/*
 * `source` is a preset, or YAML if it has several lines. `options` is as in "rate=1G ecn=off".
 * Every node knows where every station is, with a VLAN tag and without.
 */
void net_open(const char *source, const char *options);
struct topology *net_load(const char *source, const char *options);
/* No buffer may be left charged or taken. */
void net_close(void);

void net_move(unsigned station, const char *node);
void net_run(uint64_t duration_ns);
void net_clear_logs(void);
/* Waits for room. */
void net_send(const struct packet *packet);
/* Sends what is due, and returns true, as soon as all has been sent. Else false after that long. */
bool net_offer(struct stream *streams, unsigned count, uint64_t duration_ns);
/* Sends all, and waits until it has arrived. */
void net_play(struct stream *streams, unsigned count);

uint32_t net_node(const char *name);
void net_set_link(const char *name, const char *key, const char *value);
/* `settings` is as `options` is. For every node. */
void net_set(const char *settings);
/* Takes the rules and the ports' parameters of another description of the same fabric. */
void net_set_policy(const char *source, const char *options);
struct rule_counters net_rule(unsigned index);
/* A PFC frame from the station, of that length, for priority 3. */
void net_send_pause(unsigned station, uint16_t quanta, unsigned length);
struct node_status net_status(const char *node);
struct port_status net_port(const char *node, const char *port);
/* Of all nodes, since net_open. DROP_REASON_COUNT stands for every reason. */
uint64_t net_drops(enum drop_reason reason);
/* Frames that came after one with a higher serial. */
unsigned net_count_late(unsigned station);

int net_main(const struct CMUnitTest *tests, size_t count, int argc, char **argv);
