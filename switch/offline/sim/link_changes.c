#include "switch/offline/sim/link_changes.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "control/topology/calibration.h"
#include "control/topology/link.h"
#include "switch/running/commit.h"

#define AT_MAX_NS (UINT64_C(1) << 62)

/* What the text of a change says beyond its settings. */
struct reading {
	char text[CHANGE_TEXT_SIZE];
	char command[3 * CHANGE_TEXT_SIZE]; /* the same change, as a script has it */
	const char *link;
	uint64_t at_ns;
	bool sets_rate;
};

static char *next_item(char **rest)
{
	char *item = strsep(rest, ",");

	return item ? item + strspn(item, " ") : NULL;
}

static bool set_item(struct link_params *params, const char *key, const char *value,
		     struct error *err)
{
	if (value)
		return link_params_set(params, key, value, err);
	params->down = strcmp(key, "down") == 0;
	return params->down || strcmp(key, "up") == 0 ||
	       error_set(err, "\"%s\" is not down, up or a setting such as rate=50G",
			 text_quote(key).text);
}

static void add_word(struct reading *reading, const char *key, const char *value,
		     const struct link_params *params)
{
	size_t length = strlen(reading->command);
	char *end = reading->command + length;

	if (value && strcmp(key, "up") != 0)
		text_format(end, sizeof(reading->command) - length, " --%s '%s'", key, value);
	else
		text_format(end, sizeof(reading->command) - length,
			    params->down ? " --down" : " --up");
}

/* Applies the settings to `params`. */
static bool read_change(const char *text, struct reading *reading, struct link_params *params,
			struct error *err)
{
	char *rest = reading->text;
	bool sets = false;

	if (snprintf(reading->text, sizeof(reading->text), "%s", text) >= CHANGE_TEXT_SIZE)
		return error_set(err, "it is longer than %d characters", CHANGE_TEXT_SIZE - 1);
	reading->link = next_item(&rest);
	snprintf(reading->command, sizeof(reading->command), "link set '%s'", reading->link);
	reading->at_ns = TIME_NEVER;
	reading->sets_rate = false;
	for (char *value; (value = next_item(&rest));) {
		const char *key = strsep(&value, "=");
		bool is_time = value && strcmp(key, "at") == 0;

		if (is_time ? !units_parse_duration(value, &reading->at_ns, err)
			    : !set_item(params, key, value, err))
			return false;
		if (is_time && reading->at_ns > AT_MAX_NS)
			return error_set(err, "at=%s is over a century away",
					 text_quote(value).text);
		if (!is_time)
			add_word(reading, key, value, params);
		sets |= !is_time;
		reading->sets_rate |= strcmp(key, "rate") == 0;
	}
	return sets || error_set(err, "say what changes, as in leaf1:spine1,rate=50G or "
				      "leaf1:spine1,down,at=100us");
}

/* NULL without memory. */
static struct link_change *insert(struct link_changes *changes, size_t place)
{
	struct link_change *list = reallocarray(changes->list, changes->count + 1, sizeof(*list));

	if (!list)
		return NULL;
	memmove(list + place + 1, list + place, (changes->count++ - place) * sizeof(*list));
	changes->list = list;
	return &list[place];
}

bool link_changes_add(struct link_changes *changes, const char *option, const char *text,
		      struct error *err)
{
	struct link_change *change;
	struct reading reading;
	size_t place = changes->count;

	if (!read_change(text, &reading, &(struct link_params){0}, err))
		return error_wrap(err, "%s %s", option, text_quote_path(text).text);
	while (place > 0 && changes->list[place - 1].at_ns > reading.at_ns)
		place--;
	change = insert(changes, place);
	if (!change)
		return error_set(err, "out of memory");
	*change = (struct link_change){.option = option, .at_ns = reading.at_ns};
	snprintf(change->text, sizeof(change->text), "%s", text);
	return true;
}

bool link_changes_add_joined(struct link_changes *changes, const char *option, const char *text,
			     struct error *err)
{
	char *copy = strdup(text), *rest = copy;
	bool good = copy || error_set(err, "out of memory");

	while (good && rest)
		good = link_changes_add(changes, option, strsep(&rest, "+"), err);
	free(copy);
	return good;
}

void link_changes_free(struct link_changes *changes)
{
	free(changes->list);
}

/* Its text has been read once already, so this cannot fail. */
static void apply(struct topology *topology, struct link_change *change)
{
	struct link_params *params = &topology->links[change->link].params;
	struct reading reading;
	struct error unused;

	if (read_change(change->text, &reading, params, &unused) && reading.sets_rate)
		params->rate_bps = calibration_link_bps(topology, change->link, params->rate_bps);
	change->result = *params;
}

bool link_changes_bind(struct link_changes *changes, struct topology *topology, struct error *err)
{
	changes->topology = topology;
	for (size_t i = 0; i < changes->count; i++) {
		struct link_change *change = &changes->list[i];
		struct reading reading;

		if (!read_change(change->text, &reading, &(struct link_params){0}, err) ||
		    !topology_find_link(topology, reading.link, &change->link, err))
			return error_wrap(err, "%s", change->option);
		if (change->at_ns == TIME_NEVER)
			apply(topology, change);
	}
	return true;
}

static void warn(void *context UNUSED, const char *text)
{
	fprintf(stderr, "sumwire sim: warning: %s\n", text);
}

/* The report shows what follows the comma. */
static void record_scripted(struct link_changes *changes, const struct timeline_step *step,
			    uint32_t link)
{
	struct link_change *change = insert(changes, changes->next);

	if (!change)
		return;
	*change = (struct link_change){.option = "script",
				       .at_ns = step->at_ns,
				       .link = link,
				       .result = changes->topology->links[link].params};
	text_format(change->text, sizeof(change->text), "%s,%s at %s",
		    topology_link_name(changes->topology, link).text, step->command,
		    units_duration(step->at_ns).text);
	changes->next++;
}

static void record_step(void *context, const struct timeline_step *step)
{
	struct sim_script *script = context;
	struct link_changes *changes = script->changes;
	const struct topology_link *links = changes->topology->links;

	changes->origin_ns = script->driver.running.script.origin_ns;
	if (step->is_option) {
		struct link_change *change = &changes->list[changes->next++];

		change->result = links[change->link].params;
	}
	for (uint32_t i = 0; i < changes->topology->link_count; i++) {
		if (!step->is_option && !link_params_equal(&script->before[i], &links[i].params))
			record_scripted(changes, step, i);
		script->before[i] = links[i].params;
	}
}

static bool add_option(struct sim_script *script, const struct link_change *change,
		       struct error *err)
{
	struct reading reading;

	return read_change(change->text, &reading, &(struct link_params){0}, err) &&
	       timeline_add_option(&script->driver.running.script, script->changes->topology,
				   change->at_ns, reading.command, err);
}

bool sim_script_init(struct sim_script *script, struct link_changes *changes, struct runner *runner,
		     struct error *err)
{
	const struct runner_driver_hooks hooks = {
		.warn = warn, .stepped = record_step, .context = script};
	struct topology *topology = changes->topology;

	script->changes = changes;
	script->before = calloc(topology->link_count + 1, sizeof(*script->before));
	if (!script->before)
		return error_set(err, "out of memory");
	for (uint32_t i = 0; i < topology->link_count; i++)
		script->before[i] = topology->links[i].params;
	if (!runner_driver_init(&script->driver, runner, topology, &hooks, err))
		return false;
	script->driver.running.is_calibrated = true;
	for (size_t i = 0; i < changes->count && changes->list[i].at_ns != TIME_NEVER; i++)
		if (!add_option(script, &changes->list[i], err))
			return false;
	return commit_start(&script->driver.running, err);
}

void sim_script_free(struct sim_script *script)
{
	runner_driver_free(&script->driver);
	free(script->before);
}

void sim_script_warn_of_missed(const struct sim_script *script)
{
	const struct timeline_step *step = timeline_pending(&script->driver.running.script);
	const struct link_changes *changes = script->changes;

	if (step && step->is_option)
		fprintf(stderr, "sumwire sim: the run ended before %s %s\n",
			changes->list[changes->next].option, changes->list[changes->next].text);
	else if (step)
		fprintf(stderr, "sumwire sim: the run ended before the script's `%s` at %s\n",
			text_quote_path(step->command).text, units_duration(step->at_ns).text);
}
