#include "switch/running/event_log.h"

#include "base/error.h"

static json_t *printable(const char *text)
{
	char copy[2 * ERROR_TEXT_SIZE];

	text_format(copy, sizeof(copy), "%s", text);
	text_sanitize(copy);
	return json_string(copy);
}

void event_log_add(struct event_log *log, uint64_t time_ns, enum log_kind kind, const char *subject,
		   const char *text)
{
	json_t **slot = &log->events[log->count++ % EVENT_LOG_SIZE];

	json_decref(*slot);
	*slot = json_pack("{s:I, s:I, s:s, s:o, s:o}", "sequence", (json_int_t)log->count,
			  "time_ns", (json_int_t)time_ns, "kind", log_kind_name(kind), "subject",
			  printable(subject), "text", printable(text));
}

json_t *event_log_list(const struct event_log *log, uint64_t after)
{
	json_t *events = json_array();

	for (uint64_t i = MAX(after, log->count - MIN(log->count, EVENT_LOG_SIZE)); i < log->count;
	     i++)
		json_array_append(events, log->events[i % EVENT_LOG_SIZE]);
	return events;
}

void event_log_free(struct event_log *log)
{
	for (size_t i = 0; i < EVENT_LOG_SIZE; i++)
		json_decref(log->events[i]);
}
