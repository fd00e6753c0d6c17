#include "base/name.h"

#include <stdio.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";

bool name_check(const char *what, const char *name, struct error *err)
{
	size_t length = strspn(name, alphabet);
	char shown[NAME_SIZE];

	if (length > 0 && length < NAME_SIZE && !name[length] && name[0] != '.' && name[0] != '-')
		return true;
	name_copy(shown, name);
	text_sanitize(shown);
	return error_set(err,
			 "%s name \"%s\": use 1 to %d letters, digits, '_', '.' or '-', "
			 "not starting with '.' or '-'",
			 what, shown, NAME_SIZE - 1);
}

void name_copy(char to[NAME_SIZE], const char *from)
{
	snprintf(to, NAME_SIZE, "%s", from);
}

void text_sanitize(char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			*text = '?';
}
