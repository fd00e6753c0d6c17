#include "control/pcap/tolerance.h"

#include <string.h>

#include "base/units.h"

static bool set_time(struct tolerance *tolerance, const char *value, struct error *err)
{
	tolerance->time_ns = strcasecmp(value, "ignore") == 0 ? TIME_NEVER : 0;
	return tolerance->time_ns || strcasecmp(value, "exact") == 0 ||
	       units_parse_duration(value, &tolerance->time_ns, err) ||
	       error_set(err, "time: \"%s\" is not exact, ignore or a tolerance such as 10us",
			 text_quote(value).text);
}

static bool set_order(struct tolerance *tolerance, const char *value, struct error *err)
{
	static const char *const names[] = {"exact", "flow", "ignore"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		tolerance->order = i;
		if (strcasecmp(value, names[i]) == 0)
			return true;
	}
	return error_set(err, "order: \"%s\" is not exact, flow or ignore", text_quote(value).text);
}

bool tolerance_set(struct tolerance *tolerance, const char *key, const char *value,
		   struct error *err)
{
	return (strcmp(key, "time") == 0 ? set_time : set_order)(tolerance, value, err);
}
