/* Cuts a fold into the pieces that a kernel is good at: a few sources, and whole tiles. */
#include "reduce/numeric/fold.h"

#include <stdalign.h>
#include <string.h>

#include "reduce/numeric/float_mode.h"
#include "reduce/numeric/format.h"
#include "reduce/numeric/scaled.h"

/* More streams than this defeat the prefetcher and the ways of the first-level cache. */
#define GROUP_SOURCES 8
/* The accumulators carried from one group to the next. They stay in that cache. */
#define BLOCK_BYTES 8192

struct folding {
	const struct fold_variant *variant;
	const struct fold_spec *spec;
	char *out;
	const struct fold_source *sources;
	unsigned source_count;
	size_t sizes[2]; /* of an element and of an accumulator: indexed by `partial` */
	size_t tile_count;
};

static size_t accumulator_size(const struct fold_spec *spec)
{
	size_t size = format_of(spec->type).size;

	if (spec->op == ELEMENT_MIN || spec->op == ELEMENT_MAX)
		return size;
	if (element_is_integer(spec->type))
		return fold_is_wide_average(spec) ? MAX(2 * size, sizeof(int32_t)) : size;
	return MAX(size, sizeof(float));
}

/* Sums of the other floats stay far inside FP32's range. */
static bool may_scale(const struct fold_spec *spec)
{
	return fold_is_wide_average(spec) &&
	       (spec->type == ELEMENT_F32 || spec->type == ELEMENT_BF16 ||
		spec->type == ELEMENT_F64);
}

size_t fold_partial_bytes(const struct fold_spec *spec, size_t count)
{
	size_t size = accumulator_size(spec);

	return size * (count + (may_scale(spec) ? howmany(count, 8 * size) : 0));
}

size_t fold_partial_count(const struct fold_spec *spec, size_t bytes)
{
	size_t size = accumulator_size(spec), words = bytes / size;

	return words - (may_scale(spec) ? howmany(words, 8 * size + 1) : 0);
}

size_t fold_partial_size(enum element_type type, enum element_op op)
{
	return fold_partial_bytes(&(struct fold_spec){.type = type, .op = op}, 1);
}

static struct fold_source source_at(const struct folding *f, unsigned index, size_t at)
{
	struct fold_source source = f->sources[index];

	source.data = (const char *)source.data + at * f->sizes[source.partial];
	return source;
}

/* Copies a source's last elements into a whole tile. The rest is zeros, which never saturate. */
static void pad_source(const struct folding *f, struct fold_source *source, size_t count,
		       char *tile)
{
	memset(tile, 0, f->tile_count * f->sizes[source->partial]);
	source->data = memcpy(tile, source->data, count * f->sizes[source->partial]);
}

/*
 * Folds whole tiles, or less than one. Each group of sources starts from the accumulators of the
 * group before it, so the order of the additions is that of a single pass.
 */
static uint64_t fold_block(const struct folding *f, size_t at, size_t count)
{
	alignas(64) char block[BLOCK_BYTES];
	alignas(64) char tiles[GROUP_SOURCES][FOLD_TILE_BYTES_MAX];
	struct fold_source group[1 + GROUP_SOURCES] = {{block, true}};
	struct fold_spec spec = *f->spec;
	char *out = f->out + at * f->sizes[spec.partial];
	bool padded = count < f->tile_count;
	uint64_t saturated = 0;

	for (unsigned done = 0; done < f->source_count; done += GROUP_SOURCES) {
		unsigned taken = MIN(f->source_count - done, GROUP_SOURCES);
		unsigned carried = done > 0;
		bool last = done + taken == f->source_count;

		for (unsigned i = 0; i < taken; i++) {
			group[1 + i] = source_at(f, done + i, at);
			if (padded)
				pad_source(f, &group[1 + i], count, tiles[i]);
		}
		spec.partial = f->spec->partial || !last;
		saturated = f->variant->kernel(&spec, last && !padded ? out : block,
					       &group[1 - carried], carried + taken,
					       MAX(count, f->tile_count));
	}
	if (padded)
		memcpy(out, block, count * f->sizes[spec.partial]);
	return saturated;
}

/* The kernels neither read nor write a bitmap. If one matters, their result is replaced. */
static void scale_if_needed(const struct folding *f, size_t count)
{
	size_t bytes = count * f->sizes[true];

	if (f->spec->partial)
		memset(f->out + bytes, 0, fold_partial_bytes(f->spec, count) - bytes);
	if (float_mode_overflowed() ||
	    scaled_in_sources(f->sources, f->source_count, count, f->sizes[true]))
		scaled_average(f->spec, f->out, f->sources, f->source_count, count);
}

uint64_t fold_with(const struct fold_variant *variant, const struct fold_spec *spec, void *out,
		   const struct fold_source *sources, unsigned source_count, size_t count)
{
	size_t partial_size = accumulator_size(spec);
	const struct folding f = {
		.variant = variant,
		.spec = spec,
		.out = out,
		.sources = sources,
		.source_count = source_count,
		.sizes = {format_of(spec->type).size, partial_size},
		.tile_count = variant->tile_bytes / partial_size,
	};
	size_t whole = count & ~(f.tile_count - 1);
	size_t step = source_count > GROUP_SOURCES ? BLOCK_BYTES / partial_size : whole;
	uint64_t saturated = 0;
	struct float_mode callers;

	float_mode_enter(&callers);
	for (size_t at = 0; at < whole; at += step)
		saturated += fold_block(&f, at, MIN(step, whole - at));
	if (whole < count)
		saturated += fold_block(&f, whole, count - whole);
	if (may_scale(spec))
		scale_if_needed(&f, count);
	float_mode_leave(&callers);
	return saturated;
}

static const struct fold_variant *best_variant(void)
{
	const struct fold_variant *variants[FOLD_VARIANTS_MAX];

	fold_variants(variants);
	return variants[0];
}

uint64_t fold(const struct fold_spec *spec, void *out, const struct fold_source *sources,
	      unsigned source_count, size_t count)
{
	if (spec->timing_only)
		return 0;
	return fold_with(best_variant(), spec, out, sources, source_count, count);
}

const char *fold_variant_name(void)
{
	return best_variant()->name;
}
