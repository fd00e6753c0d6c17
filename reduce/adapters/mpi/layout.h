/*
 * One side of a call as libsumwire takes it: parts of plain bytes at offsets from one address. They
 * are the program's own memory if that will do, and else lie in a staging buffer. A layout does not
 * refer to the call's arrays or its datatype, which the program may free. One thread at a time.
 */
#pragma once

#include "reduce/adapters/mpi/call.h"
#include "reduce/adapters/mpi/datatypes.h"

/* All zeros is a layout without parts. */
struct layout {
	char *base;
	uint64_t span; /* from `base` to the end of the last part */
	int part_count;
	uint64_t *lengths, *offsets; /* in bytes */
	struct typed *parts;         /* as the program has them */
	bool has_gaps;               /* then it has no `base` until it is staged */
	bool is_staged;
};

void layout_open(struct layout *layout, const struct side *side, int part_count);
void layout_close(struct layout *layout);

/* Whether it can be used as it is. With a `stride`, all parts must be that long and adjacent. */
bool layout_fits(const struct layout *layout, uint64_t stride);
bool layout_overlaps(const struct layout *a, const struct layout *b);

/* Pads each part with zeros to `stride`, unless that is 0. False if memory ran out. */
bool layout_stage(struct layout *layout, uint64_t stride);

/* Into and out of the staging buffer, if there is one. Both return MPI's error code. */
int layout_pack(const struct layout *layout);
int layout_unpack(const struct layout *layout);
