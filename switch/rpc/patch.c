#include "switch/rpc/patch.h"

#include "switch/rpc/apply.h"
#include "switch/running/commit.h"

/* Adds them to a difference. */
static bool add_items(json_t *changes, const char *text, struct error *err)
{
	json_error_t cause;
	json_t *items = json_loads(text, JSON_REJECT_DUPLICATES, &cause), *value;
	bool is_object = json_is_object(items);
	const char *key;

	json_object_foreach(items, key, value)
		json_object_set_new(changes, key,
				    json_is_null(value) ? json_object()
							: json_pack("{s:O}", "to", value));
	json_decref(items);
	return is_object ||
	       error_set(err,
			 "the items are not a JSON object, such as {\"link h1:s1 rate\": \"1G\"}");
}

static json_t *patch(void *context, json_t *params, struct error *err)
{
	struct running *running = context;
	json_t *changes = running->patch_begun ?: json_object(), *result = NULL;

	running->patch_begun = NULL;
	if (running->topology->here) {
		error_format(err, "a fabric of several daemons takes no patch; use `config apply`");
	} else if (add_items(changes, rpc_text(params, "items"), err)) {
		bool has_more = rpc_flag(params, "more");

		result = apply_result(has_more ? json_object()
					       : commit_patch(running, changes, COMMIT_APPLY, err),
				      !has_more, err);
		if (has_more)
			running->patch_begun = json_incref(changes);
	}
	json_decref(changes);
	return result;
}

const struct rpc_method patch_methods[] = {
	{"config.patch", patch,
	 RPC_PARAMS({"items", RPC_TEXT, RPC_REQUIRED}, RPC_OPTION("more", BOOL))},
	{0},
};
