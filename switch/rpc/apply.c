#include "switch/rpc/apply.h"

#include <stdlib.h>

#include "base/yaml/input.h"
#include "control/topology/fields.h"
#include "control/topology/load.h"
#include "switch/running/commit.h"

void apply_service_free(struct apply_service *service)
{
	free(service->text);
	service->text = NULL;
	service->length = 0;
}

json_t *apply_result(json_t *changes, bool is_applied, struct error *err)
{
	json_t *list, *change;
	const char *key;

	if (!changes)
		return NULL;
	list = json_array();
	json_object_foreach(changes, key, change)
		list = value_append(list, json_pack("{s:s, s:O*, s:O*, s:o}", "key", key, "from",
						    json_object_get(change, "from"), "to",
						    json_object_get(change, "to"), "text",
						    topology_change_text(key, change)));
	json_decref(changes);
	return rpc_result(json_pack("{s:b, s:o}", "applied", is_applied, "changes", list), err);
}

json_t *apply_changes(const json_t *result)
{
	json_t *changes = json_object(), *change;
	size_t i;

	json_array_foreach(json_object_get(result, "changes"), i, change)
		changes =
			value_put(changes, rpc_text(change, "key"),
				  json_pack("{s:O*, s:O*}", "from", json_object_get(change, "from"),
					    "to", json_object_get(change, "to")));
	return changes;
}

/* Adds the parameter "text" to the upload that "upload" names, or else to a new one. */
static bool add_text(struct apply_service *service, const json_t *params, struct error *err)
{
	const char *part = rpc_text(params, "text");
	size_t length = strlen(part);
	char *text;

	if (!json_object_get(params, "upload")) {
		apply_service_free(service);
		service->upload++;
	} else if (!service->text || rpc_integer(params, "upload") != service->upload) {
		return error_set(err,
				 "another client has sent a configuration meanwhile; try again");
	}
	if (service->length + length > INPUT_BYTES_MAX) {
		apply_service_free(service);
		return error_set(err, "a configuration may have at most %d MB",
				 INPUT_BYTES_MAX >> 20);
	}
	text = realloc(service->text, service->length + length + 1);
	if (!text)
		return error_set(err, "out of memory");
	memcpy(text + service->length, part, length + 1);
	service->text = text;
	service->length += length;
	return true;
}

static json_t *upload(void *context, json_t *params, struct error *err)
{
	struct apply_service *service = context;

	if (!add_text(service, params, err))
		return NULL;
	return rpc_result(json_pack("{s:I}", "upload", service->upload), err);
}

/* Of the options that the daemon was started with, only those that cannot change still hold. */
static struct topology *load_text(const struct apply_service *service, struct error *err)
{
	json_t *options = json_pack("{s:O*, s:O*}", "mtu", json_object_get(service->options, "mtu"),
				    "seed", json_object_get(service->options, "seed"));
	struct topology_source *source =
		topology_source_from_text("the configuration", service->text, err);
	struct topology *topology =
		source ? topology_load_source(source, options, NULL, err) : NULL;

	topology_source_free(source);
	json_decref(options);
	return topology;
}

static json_t *apply(void *context, json_t *params, struct error *err)
{
	struct apply_service *service = context;
	bool is_dry_run = rpc_flag(params, "dry_run");
	struct topology *wanted;
	json_t *changes;

	if (!add_text(service, params, err))
		return NULL;
	wanted = load_text(service, err);
	apply_service_free(service);
	if (!wanted)
		return NULL;
	changes = commit_match(service->running, wanted, NULL,
			       is_dry_run ? COMMIT_PLAN : COMMIT_APPLY, err);
	topology_free(wanted);
	return apply_result(changes, !is_dry_run, err);
}

#define TEXT_PARAMS {"text", RPC_TEXT, RPC_REQUIRED}, RPC_OPTION("upload", QUANTITY)

const struct rpc_method apply_methods[] = {
	{"config.upload", upload, RPC_PARAMS(TEXT_PARAMS)},
	{"config.apply", apply, RPC_PARAMS(TEXT_PARAMS, RPC_OPTION("dry_run", BOOL))},
	{0},
};
