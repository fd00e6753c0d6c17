/* A user's text, cut short and made printable, to be quoted in a message. No state; any thread. */
#pragma once

#include "base/name.h"

struct shown {
	char text[NAME_SIZE];
};

static inline struct shown shown(const char *text)
{
	struct shown out;

	name_copy(out.text, text);
	text_sanitize(out.text);
	return out;
}
