#include <stdlib.h>

#include "control/cli/command.h"
#include "control/cli/script.h"
#include "control/rpc/server.h"
#include "control/topology/write.h"

/* A part still fits a message if each of its bytes is escaped. */
#define PART_BYTES (RPC_MESSAGE_MAX_BYTES / 2 - 1024)

static json_t *show_config(struct invocation *invocation, struct error *err)
{
	if (!invocation->json)
		json_object_set_new(invocation->params, "yaml", json_true());
	return command_call(invocation, "config.show", invocation->params, err);
}

static void print_config(FILE *out, json_t *result)
{
	fputs(rpc_text(result, "yaml") ?: "", out);
}

/* The file is loaded here, so that a fault has its line and a relative path starts at the file. */
static char *read_config(const struct invocation *invocation, struct error *err)
{
	const char *name = rpc_text(invocation->params, "file");
	struct topology *topology = script_load_topology(name, invocation->fabric, err);
	char *text = NULL;

	if (topology && !(text = topology_to_yaml(topology)))
		error_format(err, "out of memory");
	topology_free(topology);
	return text;
}

static json_t *send_config(const struct invocation *invocation, const char *text, json_t *params,
			   struct error *err)
{
	for (;;) {
		size_t length = text_fit(text, PART_BYTES);
		json_t *upload;

		json_object_set_new(params, "text", json_stringn(text, length));
		text += length;
		if (!*text)
			break;
		upload = command_call(invocation, "config.upload", params, err);
		if (!upload)
			return NULL;
		json_object_update_new(params, upload);
	}
	json_object_set_new(params, "dry_run",
			    json_boolean(rpc_flag(invocation->params, "dry_run")));
	return command_call(invocation, "config.apply", params, err);
}

static json_t *apply_config(struct invocation *invocation, struct error *err)
{
	char *text = read_config(invocation, err);
	json_t *params = json_object();
	json_t *result = text ? send_config(invocation, text, params, err) : NULL;

	json_decref(params);
	free(text);
	return result;
}

static void print_changes(FILE *out, json_t *result)
{
	json_t *changes = json_object_get(result, "changes"), *change;
	size_t count = json_array_size(changes), i;

	json_array_foreach(changes, i, change)
		fprintf(out, "%s\n", rpc_text(change, "text"));
	if (!count)
		fputs("No changes: the fabric matches the file.\n", out);
	else
		fprintf(out, "%zu change%s %s.\n", count, count == 1 ? "" : "s",
			rpc_flag(result, "applied") ? "applied" : "to apply; nothing has changed");
}

const struct command config_commands[] = {
	{
		.name = "config show",
		.summary = "Print the topology as it now stands",
		.details =
			"Saved to a file, it is a topology for `sumwire lab up`, `sumwired` and "
			"`config apply`.\nThe YAML leaves out the defaults, and --json has them.\n",
		.run = show_config,
		.print = print_config,
	},
	{
		.name = "config apply",
		.summary = "Change the running fabric to match a file, all or nothing",
		.details = "It prints what changes. Jobs that the changes do not touch go on.\n",
		.arguments =
			WORDS({.name = "FILE",
			       .key = "file",
			       .help = "a topology with the fabric's switches, hosts and links"}),
		.options = WORDS({.name = "dry-run",
				  .key = "dry_run",
				  .kind = WORD_SET,
				  .help = "show the difference, and change nothing"}),
		.fabric_options = true,
		.run = apply_config,
		.print = print_changes,
	},
	{0},
};
