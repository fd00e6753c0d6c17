#include "control/cli/script.h"

#include <ctype.h>
#include <stdlib.h>

#include "control/cli/change_table.h"
#include "control/cli/parse.h"
#include "control/pcap/filter.h"
#include "control/rpc/method.h"
#include "control/topology/link.h"
#include "control/topology/load.h"

static const struct command *const change_groups[] = {CHANGE_GROUPS, NULL};

/* Splits `text` in place at white space outside quotes, and drops the quotes. */
static bool split_words(char *text, char **words, struct error *err)
{
	char quote = 0, *to = text;
	bool in_word = false;

	for (const char *from = text; *from; from++) {
		if (!quote && isspace((unsigned char)*from)) {
			*to++ = '\0';
			in_word = false;
			continue;
		}
		if (!in_word)
			*words++ = to;
		in_word = true;
		if (*from == quote)
			quote = 0;
		else if (!quote && (*from == '\'' || *from == '"'))
			quote = *from;
		else
			*to++ = *from;
	}
	*to = '\0';
	return !quote || error_set(err, "a %c is not closed", quote);
}

static bool refuse_command(struct error *err)
{
	return error_set(err, "it is not one of the commands that a script can run, which change "
			      "the fabric: `link set`, `rule add` and the like");
}

static bool check_usable(const struct parse_result *parsed, struct error *err)
{
	const struct invocation *invocation = &parsed->invocation;

	if (parsed->action != PARSE_RUN ||
	    json_is_true(json_object_get(invocation->params, "dry_run")) ||
	    !(invocation->command->changes || json_object_get(invocation->params, "clear")))
		return refuse_command(err);
	return !(invocation->lab || invocation->socket) ||
	       error_set(err, "a script acts on its own fabric; drop --%s",
			 invocation->lab ? "lab" : "socket");
}

static bool check_names(const struct topology *topology, const json_t *params, struct error *err)
{
	static const char *const node_keys[] = {"switch", "host", "from"};
	const char *name = rpc_text(params, "link");
	uint32_t index;

	if (name && strcmp(name, "all") != 0 && !topology_find_link(topology, name, &index, err))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(node_keys); i++)
		if ((name = rpc_text(params, node_keys[i])) && strcmp(name, "all") != 0 &&
		    !topology_find_node(topology, name, &index, err))
			return false;
	return true;
}

static bool check_filter(const json_t *params, struct error *err)
{
	const char *filter = rpc_text(params, "filter");

	return !filter || rule_filter_check(filter, err);
}

static bool parse_words(const struct topology *topology, char **words, struct script_call *call,
			struct error *err)
{
	struct parse_result parsed;
	const struct invocation *invocation = &parsed.invocation;
	bool good;

	if (words[0] && strcmp(words[0], "sumwire") == 0)
		words++;
	good = (parse_command_line(change_groups, words, &parsed, err) ||
		(!invocation->command && refuse_command(err))) &&
	       check_usable(&parsed, err) && check_names(topology, invocation->params, err) &&
	       check_filter(invocation->params, err);
	if (good)
		*call = (struct script_call){invocation->command->method,
					     json_incref(invocation->params)};
	parse_release(&parsed);
	return good;
}

bool script_parse(const struct topology *topology, const char *command, struct script_call *call,
		  struct error *err)
{
	char *text = strdup(command), **words = calloc(strlen(command) / 2 + 2, sizeof(*words));
	bool parsed = ((text && words) || error_set(err, "out of memory")) &&
		      split_words(text, words, err) && parse_words(topology, words, call, err);

	free(words);
	free(text);
	return parsed || error_wrap(err, "`%s`", text_quote(command).text);
}

bool script_check(const struct topology *topology, const char *source, struct error *err)
{
	for (uint32_t i = 0; i < topology->step_count; i++) {
		const struct topology_step *step = &topology->steps[i];
		struct script_call call;

		if (!script_parse(topology, step->command, &call, err))
			return error_wrap(err, "%s:%u: script", text_quote_path(source).text,
					  step->line);
		json_decref(call.params);
	}
	return true;
}

struct topology *script_load_topology(const char *name, const json_t *options, struct error *err)
{
	struct topology *topology = topology_load(name, options, err);

	if (topology && script_check(topology, name, err))
		return topology;
	topology_free(topology);
	return NULL;
}
