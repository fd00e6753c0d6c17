/* What an entry of a fabric's log is about. */
#pragma once

enum log_kind {
	LOG_KIND_LINK,
	LOG_KIND_JOB,
	LOG_KIND_LOOP,
	LOG_KIND_RESTART,
	LOG_KIND_PFC,
	LOG_KIND_PORT,
	LOG_KIND_CONFIG,
	LOG_KIND_SCRIPT,
	LOG_KIND_DAEMON,
	LOG_KIND_ERROR,
	LOG_KIND_COUNT,
};

static inline const char *log_kind_name(enum log_kind kind)
{
	static const char *const names[LOG_KIND_COUNT] = {
		"link", "job",    "loop",   "restart", "pfc",
		"port", "config", "script", "daemon",  "error",
	};

	return names[kind];
}
