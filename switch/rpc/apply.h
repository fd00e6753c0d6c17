/*
 * config.apply, and config.upload, by which a text that is longer than a message comes in parts.
 * The caller owns the struct. The control thread only.
 */
#pragma once

#include "switch/rpc/common.h"

struct apply_service {
	/* Set these, which are borrowed, and zero the rest. */
	struct running *running;
	const json_t *options; /* the daemon's fabric options */

	json_int_t upload; /* the number of the latest */
	char *text;        /* what has come of it */
	size_t length;
};

/* Their context is the service. */
extern const struct rpc_method apply_methods[];

void apply_service_free(struct apply_service *service);

/* The result of config.apply for a difference, which it takes. With NULL, `err` is set already. */
json_t *apply_result(json_t *changes, bool is_applied, struct error *err);
/* The difference in such a result. */
json_t *apply_changes(const json_t *result);
