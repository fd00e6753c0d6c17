#include "reduce/adapters/mpi/layout.h"

#include <stdlib.h>
#include <string.h>

static void locate_parts(struct layout *layout, const struct side *side, MPI_Datatype datatype)
{
	MPI_Count lower, extent, next = 0;

	PMPI_Type_get_extent_x(side->datatype, &lower, &extent);
	for (int i = 0; i < layout->part_count; i++) {
		MPI_Count place = side->displacements ? side_displacement(side, i) : next;

		/* The base may be MPI_BOTTOM, a null pointer. */
		layout->parts[i] =
			(struct typed){(void *)((uintptr_t)side->base + (uintptr_t)place * extent),
				       side_count(side, i), datatype};
		next += side_count(side, i);
	}
}

/* A displacement may be negative, and that of an empty part may be anything. */
static void use_in_place(struct layout *layout)
{
	uintptr_t low = UINTPTR_MAX;

	for (int i = 0; i < layout->part_count; i++)
		if (layout->lengths[i])
			low = MIN(low, (uintptr_t)layout->parts[i].base);
	layout->base = (char *)low;
	for (int i = 0; i < layout->part_count; i++) {
		layout->offsets[i] =
			layout->lengths[i] ? (uintptr_t)layout->parts[i].base - low : 0;
		layout->span = MAX(layout->span, layout->offsets[i] + layout->lengths[i]);
	}
}

void layout_open(struct layout *layout, const struct side *side, int part_count)
{
	struct typed *parts =
		process_or_abort(calloc(part_count, sizeof(*parts) + 2 * sizeof(uint64_t)));
	uint64_t *lengths = (uint64_t *)(parts + part_count);
	bool is_empty = true;

	*layout = (struct layout){.part_count = part_count,
				  .lengths = lengths,
				  .offsets = lengths + part_count,
				  .parts = parts};
	for (int i = 0; i < part_count; i++) {
		lengths[i] = side_bytes(side, i);
		is_empty &= !lengths[i];
	}
	if (is_empty)
		return;
	layout->has_gaps = !datatype_is_plain(side->datatype);
	locate_parts(layout, side,
		     layout->has_gaps ? datatype_copy(side->datatype) : MPI_DATATYPE_NULL);
	if (!layout->has_gaps)
		use_in_place(layout);
}

void layout_close(struct layout *layout)
{
	if (layout->has_gaps)
		PMPI_Type_free(&layout->parts[0].datatype);
	if (layout->is_staged)
		free(layout->base);
	free(layout->parts);
}

bool layout_fits(const struct layout *layout, uint64_t stride)
{
	for (int i = 0; stride && i < layout->part_count; i++)
		if (layout->lengths[i] != stride || layout->offsets[i] != i * stride)
			return false;
	return !layout->has_gaps;
}

bool layout_overlaps(const struct layout *a, const struct layout *b)
{
	uintptr_t low_a = (uintptr_t)a->base, low_b = (uintptr_t)b->base;

	return a->span && b->span && low_a < low_b + b->span && low_b < low_a + a->span;
}

bool layout_stage(struct layout *layout, uint64_t stride)
{
	bool is_padded = false;

	layout->span = 0;
	for (int i = 0; i < layout->part_count; i++) {
		layout->offsets[i] = layout->span;
		layout->span += stride ?: layout->lengths[i];
		is_padded |= layout->lengths[i] < stride;
	}
	layout->is_staged = true;
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): it is not empty */
	layout->base = is_padded ? calloc(1, layout->span) : malloc(layout->span);
	return layout->base;
}

static int copy(const struct layout *layout, bool packing)
{
	int error = MPI_SUCCESS;

	for (int i = 0; layout->is_staged && !error && i < layout->part_count; i++) {
		struct typed part = layout->parts[i];
		char *staged = layout->base + layout->offsets[i];
		uint64_t bytes = layout->lengths[i];

		if (bytes && layout->has_gaps)
			error = packing ? typed_pack(part, staged, bytes)
					: typed_unpack(staged, bytes, part);
		else if (bytes)
			memcpy(packing ? staged : part.base, packing ? part.base : staged, bytes);
	}
	return error;
}

int layout_pack(const struct layout *layout)
{
	return copy(layout, true);
}

int layout_unpack(const struct layout *layout)
{
	return copy(layout, false);
}
