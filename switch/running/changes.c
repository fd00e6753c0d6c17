#include "switch/running/changes.h"

#include <string.h>

bool changes_key_is(const char *key, const char *kind)
{
	size_t length = strlen(kind);

	return strncmp(key, kind, length) == 0 && (key[length] == ' ' || !key[length]);
}

bool changes_touch(json_t *changes, const char *const *kinds)
{
	const char *key;
	json_t *change;

	json_object_foreach(changes, key, change)
		for (const char *const *kind = kinds; *kind; kind++)
			if (changes_key_is(key, *kind))
				return true;
	return false;
}
