#include "control/manager/io.h"

void manager_log(const struct manager_io *io, enum log_kind kind, const char *subject,
		 const char *format, ...)
{
	char text[ERROR_TEXT_SIZE];
	va_list args;

	if (!io->log)
		return;
	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	/* A rank's own words may be in it. */
	text_sanitize(text);
	io->log(io->context, kind, subject, text);
}
