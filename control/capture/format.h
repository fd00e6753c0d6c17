/* What the readers of the two formats share. Private. */
#pragma once

#include <pcap/pcap.h>

#include "control/capture/reader.h"
#include "control/capture/source.h"

/* How a pcapng interface's packets are to be read. */
struct stamping {
	uint8_t resolution; /* if_tsresol */
	int64_t offset_s;
	uint32_t snap_bytes;
};

struct capture_reader {
	/* pcap */
	pcap_t *pcap;
	FILE *stream; /* libpcap's view of the source */
	char *stream_buffer;
	uint64_t record_offset;
	uint32_t countable_bytes; /* a shorter packet tells its record's size, which saves asking */

	struct source source;
	/* If set, its thread has all of the above. The source keeps their cache lines apart. */
	struct prefetch *prefetch;
	struct capture_interface *interfaces;
	struct stamping *stampings;
	uint32_t interface_count, interface_capacity;

	/* pcapng */
	uint32_t sections, section_start; /* so far; the first interface of this one */
	bool big_endian;
};

/* Returns it zeroed but for its section, as is its stamping, or NULL. */
struct capture_interface *reader_add_interface(struct capture_reader *reader, struct error *err);

bool classic_open(struct capture_reader *reader, struct error *err);
enum capture_result classic_read(struct capture_reader *reader, struct capture_packet *packet,
				 struct error *err);

struct prefetch *prefetch_start(struct capture_reader *reader, struct error *err);
void prefetch_stop(struct prefetch *prefetch);
enum capture_result prefetch_read(struct prefetch *prefetch, struct capture_packet *packet,
				  struct error *err);

enum capture_result blocks_read(struct capture_reader *reader, struct capture_packet *packet,
				struct error *err);
