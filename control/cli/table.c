#include "control/cli/table.h"

#include <inttypes.h>
#include <libsmartcols.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/units.h"

/* Exits if an allocation failed, rather than print part of a table. */
static void *must(void *allocation)
{
	if (allocation)
		return allocation;
	perror("sumwire: cannot lay out a table");
	exit(EXIT_FAILURE);
}

static void write_scalar(FILE *out, const json_t *value)
{
	if (json_is_string(value))
		fputs(json_string_value(value), out);
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "yes" : "no", out);
	else
		json_dumpf(value, out, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
}

static void write_plain(FILE *out, const json_t *value)
{
	if (!json_is_array(value))
		write_scalar(out, value);
	for (size_t i = 0; i < json_array_size(value); i++) {
		fputs(i ? "," : "", out);
		write_scalar(out, json_array_get(value, i));
	}
}

static void write_value(FILE *out, const json_t *value, enum column_format format)
{
	uint64_t number = json_integer_value(value);

	switch (format) {
	case COLUMN_TEXT:
	case COLUMN_COUNT:
		write_plain(out, value);
		break;
	case COLUMN_RATE:
		fputs(units_rate(number).text, out);
		break;
	case COLUMN_DURATION:
		fputs(units_duration(number).text, out);
		break;
	case COLUMN_AGE:
		fprintf(out, "%" PRIu64 "s", number / NS_PER_S);
		break;
	case COLUMN_FRACTION:
		fputs(units_fraction(json_number_value(value)).text, out);
		break;
	}
}

static void set_cell(struct libscols_line *line, size_t index, const json_t *object,
		     const struct column *column)
{
	const json_t *value = json_object_get(object, column->key);
	char *text = NULL;
	size_t length = 0;
	FILE *out = must(open_memstream(&text, &length));

	if (value && !json_is_null(value))
		write_value(out, value, column->format & ~COLUMN_IF_SET);
	if (ftell(out) == 0)
		fputc('-', out);
	fclose(out);
	scols_line_refer_data(line, index, must(text));
}

static struct libscols_table *table_create(FILE *out)
{
	struct libscols_table *table = must(scols_new_table());

	scols_table_set_stream(table, out);
	scols_table_set_column_separator(table, "  ");
	/* The same text on a terminal and in a pipe: nothing is cut to fit. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	return table;
}

static bool has_value(const json_t *row, const struct column *column)
{
	const json_t *value = json_object_get(row, column->key);

	return json_is_string(value) || json_number_value(value) != 0 || json_array_size(value);
}

static bool is_shown(const struct column *column, const json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++)
		if (has_value(json_array_get(rows, i), column))
			return true;
	return !(column->format & COLUMN_IF_SET);
}

static void print_columns(FILE *out, json_t *rows, const struct column *columns)
{
	struct libscols_table *table = table_create(out);
	json_t *row;
	size_t i;

	for (const struct column *column = columns; column->title; column++) {
		must(scols_table_new_column(table, column->title, 0,
					    column->format == COLUMN_COUNT ? SCOLS_FL_RIGHT : 0));
		/* libsmartcols prints no heading without a row. */
		if (json_array_size(rows) == 0)
			fprintf(out, "%s%s", column->title, column[1].title ? "  " : "\n");
	}
	json_array_foreach(rows, i, row) {
		struct libscols_line *line = must(scols_table_new_line(table, NULL));

		for (size_t c = 0; columns[c].title; c++)
			set_cell(line, c, row, &columns[c]);
	}
	scols_print_table(table);
	scols_unref_table(table);
}

void table_print(FILE *out, json_t *rows, const struct column *columns)
{
	size_t count = 0, shown_count = 0;
	struct column *shown;

	while (columns[count].title)
		count++;
	shown = must(calloc(count + 1, sizeof(*shown)));
	for (size_t i = 0; i < count; i++)
		if (is_shown(&columns[i], rows))
			shown[shown_count++] = (struct column){columns[i].title, columns[i].key,
							       columns[i].format & ~COLUMN_IF_SET};
	print_columns(out, rows, shown);
	free(shown);
}

void table_print_fields(FILE *out, json_t *object, const struct column *columns)
{
	struct libscols_table *table = table_create(out);

	scols_table_enable_noheadings(table, true);
	must(scols_table_new_column(table, "FIELD", 0, 0));
	must(scols_table_new_column(table, "VALUE", 0, 0));
	for (const struct column *column = columns; column->title; column++) {
		if (column->format & COLUMN_IF_SET && !has_value(object, column))
			continue;

		struct libscols_line *line = must(scols_table_new_line(table, NULL));

		scols_line_set_data(line, 0, column->title);
		set_cell(line, 1, object, column);
	}
	scols_print_table(table);
	scols_unref_table(table);
}
