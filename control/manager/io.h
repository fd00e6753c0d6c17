/* What the manager needs from its driver. */
#pragma once

#include "base/log.h"
#include "dataplane/api/message.h"

struct manager_io {
	/* Takes ownership. Its answer must be a later event, not a call from within this one. */
	void (*send)(void *context, struct node_command *command);
	/* A number that no earlier manager has drawn. A live daemon takes it from the kernel. */
	uint64_t (*draw_ticket)(void *context, const char *name, uint64_t job);
	void *context;
	/* How long a host may be off the CPU. Windows cover it. 0 on virtual time. */
	uint64_t host_pause_ns;
	/* `subject` names a link, a tree or a switch, and `text` is a sentence. It may be NULL. */
	void (*log)(void *context, enum log_kind kind, const char *subject, const char *text);
};

void manager_log(const struct manager_io *io, enum log_kind kind, const char *subject,
		 const char *format, ...) PRINTF_LIKE(4, 5);
