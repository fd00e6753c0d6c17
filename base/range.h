/*
 * A name with ranges in brackets, which stands for many: "h[1-72]", "rack[1-2]-gpu[01-07/2,10]".
 * The last range counts fastest. A range points into its text. No state; any thread.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "base/name.h"

#define RANGE_BRACKETS_MAX 4
#define RANGE_PARTS_MAX 32
#define RANGE_NAMES_MAX 8192

struct range {
	const char *text;
	uint32_t count; /* of names: 1 if there is no bracket */
	unsigned bracket_count;
	struct range_bracket {
		uint32_t count;
		struct range_part {
			uint32_t first, step, count;
			int digits; /* to which a leading zero pads it */
		} parts[RANGE_PARTS_MAX];
	} brackets[RANGE_BRACKETS_MAX];
};

/* Longer than any name, so that one that was cut to fit is still refused. */
struct range_text {
	char text[4 * NAME_SIZE];
};

static inline bool range_is_in(const char *text)
{
	return text && strchr(text, '[');
}

bool range_parse(const char *text, struct range *range, struct error *err);
struct range_text range_name(const struct range *range, uint32_t index);

/* The other way: "h7" and 3 give "h[7-9]". For more than 1, range_continues must hold. */
struct range_text range_from_run(const char *first, uint32_t count);
/* Whether `name`, which may be NULL, is number `index` of the run that starts at `first`. */
bool range_continues(const char *first, uint32_t index, const char *name);
