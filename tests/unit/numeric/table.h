/* Reads a file of tests/vectors (see its README) from VECTORS_DIR. Include cmocka first. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reduce/numeric/element.h"

#define ROWS_MAX 16384
#define SOURCES_MAX 577

enum reduce_column {
	N,
	G,
	ACC,
	SUM,
	NOSAT,
	TREE,
	EXACT,
	MINIMUM,
	MAXIMUM,
	INPUTS
};

struct table {
	size_t row_count;
	uint64_t *rows[ROWS_MAX];
	uint64_t fields[1 << 16];
};

/* The result lasts until the next call. The tag that starts a row of reduce_* is left out. */
static inline const struct table *table_read(const char *kind, enum element_type type)
{
	static struct table table;
	static char line[16384];
	uint64_t *field = table.fields;

	snprintf(line, sizeof(line), "%s/%s_%s.txt", VECTORS_DIR, kind, element_type_name(type));

	FILE *file = fopen(line, "r");

	if (!file)
		fail_msg("%s: cannot be read", line);
	for (table.row_count = 0; fgets(line, sizeof(line), file);) {
		char *next = strcmp(kind, "reduce") == 0 ? strchr(line, ' ') : line;

		if (line[0] == '#')
			continue;
		assert_true(table.row_count < ROWS_MAX);
		table.rows[table.row_count++] = field;
		for (; *next != '\n'; field++) {
			assert_true(field < table.fields + ARRAY_SIZE(table.fields));
			*field = strtoull(next, &next, 16);
		}
	}
	fclose(file);
	assert_true(table.row_count > 0);
	return &table;
}
