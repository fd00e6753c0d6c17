#include "control/topology/yaml/links.h"

#include <stdio.h>

#include "base/range.h"
#include "base/units.h"
#include "control/topology/link.h"
#include "control/topology/yaml/daemons.h"

#define LINK_KEYS LINK_PARAM_KEYS, "up"
#define ENDS_TEXT_SIZE ((size_t)2 * (DOCUMENT_TEXT_MAX + 1))

static const struct record_schema link_schema = {
	.what = "a link",
	.example = "{ends: h1:s1, rate: 1G}",
	.shorthand = true,
	.keys = {"ends", LINK_KEYS, "devices", "blocks", "rails"},
	.kinds = {[0] = VALUE_ANY, [8] = VALUE_ANY},
};

static const struct record_schema link_defaults_schema = {
	.what = "a set of link defaults",
	.example = "link_defaults: {rate: 1G}",
	.keys = {LINK_KEYS},
};

/* An item with ranges. Two ends are joined if they are in the same block and on the same rail. */
struct link_range {
	const yaml_node_t *item, *ends;
	const struct record *record;
	struct link_params params;
	char *text; /* the ends, which are cut apart in it */
	struct range sides[2], numbers;
	uint32_t blocks, rails;
};

static bool read_link_params(struct file_reader *r, const struct record *record,
			     struct link_params *params)
{
	for (const char *const *key = link_defaults_schema.keys; *key; key++) {
		const yaml_node_t *value = record_get(record, *key);

		if (value && !link_params_set(params, *key, scalar_text(value), r->err))
			return wrap_at(r, value);
	}
	return true;
}

/* Ends the text at the first `mark` outside brackets, and returns what follows, or NULL. */
static char *cut_at(char *text, char mark)
{
	for (bool inside = false; *text; text++) {
		if (*text == mark && !inside) {
			*text = '\0';
			return text + 1;
		}
		inside = *text == '[' || (inside && *text != ']');
	}
	return NULL;
}

static char *trim(char *text)
{
	for (char *end = text + strlen(text); end > text && end[-1] == ' ';)
		*--end = '\0';
	return text + strspn(text, " ");
}

static bool read_sides(struct file_reader *r, struct link_range *links)
{
	char *left = links->text, *right, *numbers;

	right = cut_at(left, ':');
	if (!right && !range_parse(left, &links->sides[0], r->err))
		return wrap_at(r, links->ends);
	if (!right)
		return fail_at(r, links->ends,
			       "links are named by their two ends; write them as in h[1-8]:s1");
	numbers = cut_at(right, '/');
	return (range_parse(trim(left), &links->sides[0], r->err) &&
		range_parse(trim(right), &links->sides[1], r->err) &&
		range_parse(numbers ?: "", &links->numbers, r->err)) ||
	       wrap_at(r, links->ends);
}

/* `key` is blocks or rails, which divide what `within` has divided already. */
static bool read_division(struct file_reader *r, const struct link_range *links, const char *key,
			  uint32_t within, uint32_t *parts)
{
	const yaml_node_t *value = record_get(links->record, key);
	uint32_t left = links->sides[0].count / within, right = links->sides[1].count / within;
	uint64_t count = 1;

	if (value && !units_parse_count(scalar_text(value), 1, RANGE_NAMES_MAX, &count, r->err))
		return wrap_key(r, value, key);
	if (value && (left % count || right % count))
		return fail_at(
			r, value,
			"%s: the ends%s are %u and %u nodes; write a number that divides both", key,
			within > 1 ? " of a block" : "", left, right);
	*parts = count;
	return true;
}

/* A range that is joined to itself makes a mesh: each pair once, and no node with itself. */
static bool add_pair(struct file_reader *r, const struct link_range *links, uint32_t left,
		     uint32_t right)
{
	struct range_text ends[2] = {range_name(&links->sides[0], left),
				     range_name(&links->sides[1], right)};
	char name[3 * sizeof(ends[0])];

	if (right <= left && strcmp(links->sides[0].text, links->sides[1].text) == 0)
		return true;
	for (uint32_t i = 0; i < links->numbers.count; i++) {
		snprintf(name, sizeof(name), "%s:%s%s%s", ends[0].text, ends[1].text,
			 *links->numbers.text ? "/" : "", range_name(&links->numbers, i).text);
		if (!builder_add_named_link(r->builder, name, &links->params, r->err))
			return wrap_at(r, links->ends);
		r->builder->is_amendable[r->topology->link_count - 1] = true;
		if (!file_read_link_devices(r, links->item, links->record))
			return false;
	}
	return true;
}

static bool read_link_range(struct file_reader *r, struct link_range *links)
{
	uint32_t before = r->topology->link_count, lefts, rights;

	if (!read_link_params(r, links->record, &links->params) || !read_sides(r, links) ||
	    !read_division(r, links, "blocks", 1, &links->blocks) ||
	    !read_division(r, links, "rails", links->blocks, &links->rails))
		return false;
	lefts = links->sides[0].count / links->blocks;
	rights = links->sides[1].count / links->blocks;
	for (uint32_t left = 0; left < links->sides[0].count; left++)
		for (uint32_t right = left % links->rails; right < rights; right += links->rails)
			if (!add_pair(r, links, left, left / lefts * rights + right))
				return false;
	return r->topology->link_count > before ||
	       fail_at(r, links->ends, "this joins each node only to itself; name other ends");
}

/* [h1, s1] stands for h1:s1. */
static bool read_ends(struct file_reader *r, const yaml_node_t *ends, char text[ENDS_TEXT_SIZE])
{
	const char *first = scalar_text(ends), *second = NULL;
	size_t count = list_length(ends);

	if (count == 1 || count == 2)
		first = scalar_text(list_item(r->document, ends, 0));
	if (count == 2)
		second = scalar_text(list_item(r->document, ends, 1));
	if (!first || (count == 2 && !second))
		return fail_at(r, ends, "a link has two ends; write them as in h1:s1 or [h1, s1]");
	snprintf(text, ENDS_TEXT_SIZE, "%s%s%s", first, second ? ":" : "", second ?: "");
	return true;
}

static bool read_link(struct file_reader *r, const yaml_node_t *item, const struct record *record)
{
	const yaml_node_t *ends = record_get(record, "ends");
	struct link_params params = r->builder->link_defaults;
	char text[ENDS_TEXT_SIZE];
	uint32_t link;

	if (!ends)
		return fail_at(r, item, "this link has no ends; add them as in \"ends: h1:s1\"");
	if (!read_ends(r, ends, text))
		return false;
	if (range_is_in(text) || record_get(record, "blocks") || record_get(record, "rails"))
		return read_link_range(r, &(struct link_range){.item = item,
							       .ends = ends,
							       .record = record,
							       .params = params,
							       .text = text});
	/* A link of a range is named again to override its parameters. */
	if (builder_find_link(r->builder, text, &link) && r->builder->is_amendable[link] &&
	    !record_get(record, "devices")) {
		r->builder->is_amendable[link] = false;
		return read_link_params(r, record, &r->topology->links[link].params);
	}
	return read_link_params(r, record, &params) &&
	       (builder_add_named_link(r->builder, text, &params, r->err) || wrap_at(r, ends)) &&
	       file_read_link_devices(r, item, record);
}

bool file_read_links(struct file_reader *r)
{
	const yaml_node_t *defaults = record_get(&r->top, "link_defaults");
	struct record record;
	uint32_t faulty_node;

	if (defaults &&
	    !(record_read(r->document, defaults, &link_defaults_schema, &record, r->err) &&
	      read_link_params(r, &record, &r->builder->link_defaults)))
		return false;
	return file_each_record(r, record_get(&r->top, "links"), &link_schema, read_link) &&
	       (builder_finish_links(r->builder, &faulty_node, r->err) ||
		wrap_at(r, r->items[faulty_node]));
}
