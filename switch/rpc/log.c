#include "switch/rpc/log.h"

static json_t *list_events(void *context, json_t *params, struct error *err)
{
	const struct event_log *log = &((struct running *)context)->log;
	uint64_t after = 0, oldest = log->count - MIN(log->count, EVENT_LOG_SIZE);

	if (!methods_read_count(params, "after", 0, INT64_MAX, &after, err))
		return NULL;
	return rpc_result(json_pack("{s:o, s:I, s:I}", "events", event_log_list(log, after), "last",
				    (json_int_t)log->count, "lost",
				    (json_int_t)(oldest - MIN(oldest, after))),
			  err);
}

const struct rpc_method log_methods[] = {
	{"log.list", list_events, RPC_PARAMS({"after", RPC_QUANTITY, RPC_OPTIONAL})},
	{0},
};
