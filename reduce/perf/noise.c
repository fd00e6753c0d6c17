#include "reduce/perf/noise.h"

#include <string.h>

#include "base/macros.h"
#include "reduce/perf/tensor.h"

/* A stream's words count up from its key by this odd step, so no two of them are equal. */
#define STEP UINT64_C(0x9e3779b97f4a7c15)
#define WORD_BYTES sizeof(uint64_t)

typedef uint64_t pair __attribute__((vector_size(2 * WORD_BYTES)));

static uint8_t byte_at(uint64_t key, uint64_t offset)
{
	return (key + offset / WORD_BYTES * STEP) >> (offset % WORD_BYTES * 8);
}

void noise_read(uint64_t key, uint64_t offset, void *to, size_t length)
{
	uint8_t *bytes = to;
	size_t done = 0;

	for (; done < length && (offset + done) % WORD_BYTES; done++)
		bytes[done] = byte_at(key, offset + done);

	pair words = key + (offset + done) / WORD_BYTES * STEP + (pair){0, STEP};

#pragma GCC unroll 4
	for (; length - done >= sizeof(words); done += sizeof(words), words += 2 * STEP)
		memcpy(bytes + done, &words, sizeof(words));
	for (; done < length; done++)
		bytes[done] = byte_at(key, offset + done);
}

uint64_t noise_compare(uint64_t key, uint64_t offset, const void *data, size_t length,
		       size_t element_bytes)
{
	uint8_t expected[4096];
	uint64_t wrong = 0;

	for (size_t done = 0; done < length; done += sizeof(expected)) {
		size_t bytes = MIN(length - done, sizeof(expected));

		noise_read(key, offset + done, expected, bytes);
		wrong += elements_differing((const uint8_t *)data + done, expected, bytes,
					    element_bytes);
	}
	return wrong;
}
