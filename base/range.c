#include "base/range.h"

#include <stdio.h>
#include <stdlib.h>

#define DIGITS_MAX 9
#define EN_DASH "\u2013" /* what a word processor makes of a hyphen between numbers */

static bool take(const char **at, const char *mark)
{
	*at += strspn(*at, " ");
	if (strncmp(*at, mark, strlen(mark)) != 0)
		return false;
	*at += strlen(mark);
	*at += strspn(*at, " ");
	return true;
}

static bool take_number(const char **at, uint32_t *number)
{
	size_t digits = strspn(*at, "0123456789");

	*number = strtoul(*at, NULL, 10);
	*at += digits;
	return digits && digits <= DIGITS_MAX;
}

/* "7", "1-8" or "1-7/2". */
static bool take_part(const char **at, struct range_part *part)
{
	uint32_t last;

	*part = (struct range_part){.step = 1,
				    .digits = **at == '0' ? (int)strspn(*at, "0123456789") : 0};
	if (!take_number(at, &part->first))
		return false;
	last = part->first;
	if ((take(at, "-") || take(at, "..") || take(at, EN_DASH)) &&
	    (!take_number(at, &last) || (take(at, "/") && !take_number(at, &part->step))))
		return false;
	if (last < part->first || !part->step)
		return false;
	part->count = (last - part->first) / part->step + 1;
	return true;
}

static bool take_bracket(const char **at, struct range_bracket *bracket, struct error *err)
{
	struct range_part *part = bracket->parts;
	bool good;

	bracket->count = 0;
	take(at, "[");
	do {
		if (part == bracket->parts + RANGE_PARTS_MAX)
			return error_set(err, "a range has more than %d parts; split the item",
					 RANGE_PARTS_MAX);
		good = take_part(at, part);
		bracket->count = MIN(bracket->count + part->count, RANGE_NAMES_MAX + 1);
		part++;
	} while (good && take(at, ","));
	if (!good || **at != ']')
		return error_set(err, "a range counts up in whole numbers; write it as in [1-8], "
				      "[1-4,9] or, for every second, [1-7/2]");
	return true;
}

static bool take_all(struct range *range, struct error *err)
{
	for (const char *at = range->text; (at = strchr(at, '['));) {
		struct range_bracket *bracket = &range->brackets[range->bracket_count];

		if (range->bracket_count++ == RANGE_BRACKETS_MAX)
			return error_set(err, "it has more than %d ranges; use fewer",
					 RANGE_BRACKETS_MAX);
		if (!take_bracket(&at, bracket, err))
			return false;
		range->count *= bracket->count;
		if (range->count > RANGE_NAMES_MAX)
			return error_set(err, "it stands for more than %d names; use fewer",
					 RANGE_NAMES_MAX);
	}
	return true;
}

bool range_parse(const char *text, struct range *range, struct error *err)
{
	range->text = text;
	range->count = 1;
	range->bracket_count = 0;
	return take_all(range, err) || error_wrap(err, "\"%s\"", text_quote(text).text);
}

struct range_text range_name(const struct range *range, uint32_t index)
{
	const char *at = range->text;
	uint32_t names = range->count;
	struct range_text name;
	size_t length = 0;

	for (const struct range_bracket *bracket = range->brackets;
	     bracket < range->brackets + range->bracket_count; bracket++) {
		const struct range_part *part = bracket->parts;
		uint32_t place;

		names /= bracket->count;
		for (place = index / names % bracket->count; place >= part->count; part++)
			place -= part->count;
		length += snprintf(name.text + length, sizeof(name.text) - length, "%.*s%0*u",
				   (int)strcspn(at, "["), at, part->digits,
				   part->first + place * part->step);
		length = MIN(length, sizeof(name.text) - 1);
		at = strchr(strchr(at, '['), ']') + 1;
	}
	snprintf(name.text + length, sizeof(name.text) - length, "%s", at);
	return name;
}

struct numbered_name {
	int stem_length, digits;
	uint32_t number;
};

/* It leaves a digit to spare, for the end of a run. */
static bool split_number(const char *name, struct numbered_name *split)
{
	size_t length = strlen(name), stem = length;

	while (stem && name[stem - 1] >= '0' && name[stem - 1] <= '9')
		stem--;
	*split = (struct numbered_name){(int)stem, (int)(length - stem),
					strtoul(name + stem, NULL, 10)};
	return split->digits && split->digits < DIGITS_MAX;
}

struct range_text range_from_run(const char *first, uint32_t count)
{
	struct numbered_name split;
	struct range_text out;

	if (count > 1 && split_number(first, &split))
		text_format(out.text, sizeof(out.text), "%.*s[%s-%0*u]", split.stem_length, first,
			    first + split.stem_length, split.digits, split.number + count - 1);
	else
		text_format(out.text, sizeof(out.text), "%s", first);
	return out;
}

bool range_continues(const char *first, uint32_t index, const char *name)
{
	struct numbered_name split;
	struct range_text next;

	if (!name || !index)
		return name && strcmp(first, name) == 0;
	if (!split_number(first, &split))
		return false;
	text_format(next.text, sizeof(next.text), "%.*s%0*u", split.stem_length, first,
		    split.digits, split.number + index);
	return strcmp(next.text, name) == 0;
}
