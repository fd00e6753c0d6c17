/*
 * Takes snapshots of a daemon on a thread of its own, so that one that does not answer keeps nobody
 * from quitting. The main thread calls it.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct reader;

struct reader *reader_create(const char *socket, struct error *err);
/* A reading that is under way is left to end with the process. */
void reader_destroy(struct reader *reader);

bool reader_start(struct reader *reader, struct error *err);
/* Is readable once reader_finish would not wait. */
int reader_fd(const struct reader *reader);
json_t *reader_finish(struct reader *reader, struct error *err);
