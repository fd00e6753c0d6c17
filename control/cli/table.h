/* JSON values as aligned text. They are borrowed; write errors stay in `out`. No state. */
#pragma once

#include <jansson.h>
#include <stdio.h>

enum column_format {
	COLUMN_TEXT,     /* strings as they are, arrays with commas, yes and no; "-" for nothing */
	COLUMN_COUNT,    /* a number, to the right */
	COLUMN_RATE,     /* from bits per second: 1G */
	COLUMN_DURATION, /* from nanoseconds: 50us */
	COLUMN_AGE,      /* from nanoseconds, in whole seconds */
	COLUMN_FRACTION, /* 1% */
};

/* Added to a format: the column is left out if every row has nothing in it, or 0. */
#define COLUMN_IF_SET 0x100

struct column {
	const char *title, *key;
	unsigned format; /* an enum column_format */
};

/* COLUMNS({"HOST", "name", COLUMN_TEXT}, ...) */
#define COLUMNS(...) ((const struct column[]){__VA_ARGS__, {0}})

/* A heading, and a line for each object in the array `rows`. */
void table_print(FILE *out, json_t *rows, const struct column *columns);
/* One object, with a line for each column. */
void table_print_fields(FILE *out, json_t *object, const struct column *columns);
