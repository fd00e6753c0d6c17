#include "switch/offline/replay/findings.h"

#include <string.h>

#include "base/units.h"
#include "control/rpc/method.h"
#include "switch/offline/replay/summary.h"

static const struct {
	const char *name, *field, *actual, *expected;
} kinds[FINDING_KIND_COUNT] = {
	[FINDING_MISSING] = {"missing", "count", "no packet", "a packet"},
	[FINDING_CHANGED] = {.name = "changed"},
	[FINDING_EXTRA] = {"extra", "count", "a packet", "no packet"},
	[FINDING_REORDERED] = {"reordered", "order", "a later packet first", "this one first"},
	[FINDING_LATE] = {.name = "late"},
	[FINDING_EARLY] = {.name = "early"},
};

/* Without its detail: "udp.payload" of "udp.payload (byte 1, at 43 in the frame)". */
static int name_length(const char *field)
{
	return (int)strcspn(field, " ");
}

static json_t *describe_first(const struct finding *finding)
{
	const struct difference *difference = finding->difference;

	return json_pack(
		"{s:s, s:o, s:I, s:s, s:o, s:o, s:s*, s:s*}", "kind", kinds[finding->kind].name,
		"port", summary_text(*finding->port ? finding->port : "a port without a name"),
		"packet", (json_int_t)finding->number, "field",
		difference ? difference->field : kinds[finding->kind].field, "actual",
		summary_text(difference ? difference->actual : kinds[finding->kind].actual),
		"expected",
		summary_text(difference ? difference->expected : kinds[finding->kind].expected),
		"reason", finding->reason, "place", finding->place);
}

static void set_number(json_t *group, const char *key, uint64_t number)
{
	json_object_set_new(group, key, json_integer((json_int_t)MIN(number, INT64_MAX)));
}

bool findings_add(json_t *tally, const struct finding *finding)
{
	const char *field = finding->difference ? finding->difference->field : "";
	char key[3 * CAPTURE_NAME_SIZE];
	json_t *group;

	snprintf(key, sizeof(key), "%d %.*s %s %s %s", finding->kind, name_length(field), field,
		 finding->reason ?: "", finding->place ?: "", finding->port);
	group = json_object_get(tally, key);
	if (!group && json_object_set_new_nocheck(tally, key, group = describe_first(finding)) != 0)
		return false;
	if (finding->number < (uint64_t)rpc_integer(group, "packet"))
		json_object_update_new(group, describe_first(finding));
	set_number(group, "count", rpc_integer(group, "count") + 1);
	if (finding->shift_ns > (uint64_t)rpc_integer(group, "most_ns"))
		set_number(group, "most_ns", finding->shift_ns);
	return true;
}

static void describe_what(char *text, size_t size, enum finding_kind kind, const json_t *group)
{
	const char *field = rpc_text(group, "field");

	if (rpc_text(group, "reason"))
		text_format(text, size, ", dropped as %s on %s", rpc_text(group, "reason"),
			    rpc_text(group, "place"));
	else if (kind == FINDING_CHANGED)
		text_format(text, size, " changed in %.*s", name_length(field), field);
	else if (kind == FINDING_LATE || kind == FINDING_EARLY)
		text_format(text, size, " %s by %s%s", kinds[kind].name,
			    rpc_integer(group, "count") == 1 ? "" : "up to ",
			    units_duration(rpc_integer(group, "most_ns")).text);
	else if (kind != FINDING_MISSING)
		text_format(text, size, kind == FINDING_EXTRA ? " too many" : " reordered");
}

static json_t *describe(enum finding_kind kind, const json_t *group)
{
	const char *field = rpc_text(group, "field");
	json_int_t count = rpc_integer(group, "count");
	char what[ERROR_TEXT_SIZE] = "", detail[ERROR_TEXT_SIZE] = "";

	describe_what(what, sizeof(what), kind, group);
	if (kind == FINDING_CHANGED)
		text_format(detail, sizeof(detail), "%s: got %s, expected %s",
			    field + name_length(field), rpc_text(group, "actual"),
			    rpc_text(group, "expected"));
	return json_sprintf("%s %s %lld packet%s%s; %s is number %lld%s", rpc_text(group, "port"),
			    kind == FINDING_MISSING ? "lacks" : "gets", count,
			    count == 1 ? "" : "s", what, count == 1 ? "it" : "the first",
			    rpc_integer(group, "packet"),
			    kind == FINDING_EXTRA ? " of the actual output" : detail);
}

void findings_tell(json_t *tally, json_t *differences)
{
	const char *key;
	json_t *group;

	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		json_object_foreach(tally, key, group) {
			if (strcmp(rpc_text(group, "kind"), kinds[kind].name) != 0)
				continue;
			json_object_set_new(group, "text", describe(kind, group));
			json_array_append(differences, group);
		}
	}
}
