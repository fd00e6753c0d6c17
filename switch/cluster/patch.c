#include "switch/cluster/patch.h"

#include "switch/cluster/config_sync.h"
#include "switch/rpc/apply.h"

json_t *patch_serve(void *context, json_t *params, struct error *err)
{
	struct cluster *cluster = context;
	json_t *changes = json_object_get(params, "changes");
	bool is_trial = rpc_flag(params, "trial");

	if (!changes) {
		error_format(err, "daemon.patch is for daemons; use config.apply");
		return NULL;
	}
	cluster->is_patching = true;
	changes =
		commit_patch(cluster->running, changes, is_trial ? COMMIT_TRY : COMMIT_APPLY, err);
	cluster->is_patching = false;
	return apply_result(changes, !is_trial, err);
}

json_t *patch_begin(struct cluster *cluster, json_t *params, struct error *err)
{
	bool is_dry_run = rpc_flag(params, "dry_run");
	json_t *plan, *trial, *deferred;

	json_object_set_new(params, "dry_run", json_true());
	plan = peer_call_here(cluster, "config.apply", params, err);
	json_object_set_new(params, "dry_run", json_boolean(is_dry_run));
	if (!plan || is_dry_run)
		return plan;
	trial = rpc_result(json_pack("{s:o, s:b}", "changes", apply_changes(plan), "trial", true),
			   err);
	json_decref(plan);
	deferred = trial ? fanout_start(cluster, NULL, trial, "daemon.patch", trial, err) : NULL;
	if (deferred)
		fanout_of_request(cluster)->is_trial = true;
	return deferred;
}

/* A daemon that is away gets the change when it is back, unless that is of its own items. */
static bool check_trial(const struct cluster *cluster, const struct fanout *trial, json_t *changes,
			struct error *err)
{
	for (const struct part *part = trial->parts; part < trial->parts + trial->part_count;
	     part++)
		if ((part->answer ||
		     config_sync_concerns(cluster->topology, part->peer->index, changes)) &&
		    !fanout_result_of(part, err))
			return false;
	return true;
}

json_t *patch_complete(struct cluster *cluster, const struct fanout *trial, struct error *err)
{
	json_t *changes = json_object_get(trial->result, "changes");
	json_t *params = rpc_result(json_pack("{s:O}", "changes", changes), err), *result = NULL;

	if (params && check_trial(cluster, trial, changes, err) &&
	    (result = peer_call_here(cluster, "daemon.patch", params, err)))
		result = fanout_start(cluster, NULL, result, "daemon.patch", params, err);
	json_decref(params);
	return result;
}
