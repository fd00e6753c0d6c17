#include "switch/running/timeline.h"

#include <stdlib.h>

static bool add_step(struct timeline *timeline, const struct topology *topology,
		     struct timeline_step step, const char *command, struct error *err)
{
	struct timeline_step *steps =
		reallocarray(timeline->steps, timeline->count + 1, sizeof(*steps));
	uint32_t place = timeline->count;

	if (steps)
		timeline->steps = steps;
	if (!steps || !(step.command = strdup(command)))
		return error_set(err, "out of memory");
	if (!script_parse(topology, command, &step.call, err)) {
		free(step.command);
		return false;
	}
	for (; place > 0 && steps[place - 1].at_ns > step.at_ns; place--)
		steps[place] = steps[place - 1];
	steps[place] = step;
	timeline->count++;
	return true;
}

bool timeline_load(struct timeline *timeline, const struct topology *topology, struct error *err)
{
	for (uint32_t i = 0; i < topology->step_count; i++) {
		const struct topology_step *step = &topology->steps[i];

		if (!add_step(timeline, topology, (struct timeline_step){.at_ns = step->at_ns},
			      step->command, err))
			return error_wrap(err, "script");
	}
	return true;
}

bool timeline_add_option(struct timeline *timeline, const struct topology *topology, uint64_t at_ns,
			 const char *command, struct error *err)
{
	return add_step(timeline, topology,
			(struct timeline_step){.at_ns = at_ns, .is_option = true}, command, err);
}

void timeline_free(struct timeline *timeline)
{
	for (uint32_t i = 0; i < timeline->count; i++) {
		free(timeline->steps[i].command);
		json_decref(timeline->steps[i].call.params);
	}
	free(timeline->steps);
	*timeline = (struct timeline){0};
}

uint64_t timeline_deadline(const struct timeline *timeline, uint64_t now_ns)
{
	const struct timeline_step *step = timeline_pending(timeline);
	uint64_t elapsed_ns = now_ns - timeline->origin_ns;

	if (!step || !timeline->is_started)
		return TIME_NEVER;
	return now_ns + MIN(step->at_ns - MIN(step->at_ns, elapsed_ns), TIME_NEVER - now_ns);
}
