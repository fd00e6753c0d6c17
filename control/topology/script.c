#include "control/topology/script.h"

#include <stdlib.h>

#include "base/units.h"

#define STEP_AT_MAX_NS (1000000 * NS_PER_S)

const struct record_schema step_schema = {
	.what = "a step",
	.example = "{at: 2s, do: link set leaf1:spine1 --down}",
	.keys = {"at", "do"},
};

static bool insert(struct topology *topology, struct topology_step step, struct error *err)
{
	struct topology_step *steps;
	uint32_t at = topology->step_count;

	if (at == TOPOLOGY_STEPS_MAX)
		return error_set(err, "too many steps; the limit is %d", TOPOLOGY_STEPS_MAX);
	steps = reallocarray(topology->steps, at + 1, sizeof(*steps));
	if (!steps)
		return error_set(err, "script: %m");
	topology->steps = steps;
	while (at && steps[at - 1].at_ns > step.at_ns)
		at--;
	memmove(&steps[at + 1], &steps[at], (topology->step_count++ - at) * sizeof(*steps));
	steps[at] = step;
	return true;
}

bool topology_add_step(struct topology *topology, struct fields *fields, unsigned line)
{
	struct topology_step step = {.line = line};

	if (!fields_require(fields, "at", &step_schema) ||
	    !fields_require(fields, "do", &step_schema))
		return false;
	if (!units_parse_duration_between(fields_text(fields, "at"), 0, STEP_AT_MAX_NS, &step.at_ns,
					  fields->err))
		return fields_blame(fields, "at");
	step.command = fields_line(fields, "do");
	if (step.command &&
	    (step.command[0] || fields_fail(fields, "do", "it is empty; write a command")) &&
	    insert(topology, step, fields->err))
		return true;
	free(step.command);
	return false;
}

void topology_clear_script(struct topology *topology)
{
	while (topology->step_count)
		free(topology->steps[--topology->step_count].command);
}

json_t *topology_script_to_json(const struct topology *topology)
{
	json_t *steps = json_array();

	for (uint32_t i = 0; i < topology->step_count; i++)
		steps = value_append(steps, json_pack("{ss ss}", "at",
						      units_duration(topology->steps[i].at_ns).text,
						      "do", topology->steps[i].command));
	return steps;
}
