#include "control/cli/complete.h"

#include <stdlib.h>
#include <string.h>

#include "control/cli/command_table.h"
#include "control/cli/parse.h"
#include "control/lab/directory.h"
#include "control/rpc/client.h"
#include "control/rpc/method.h"
#include "control/topology/preset.h"
#include "control/topology/topology.h"

#define ASK_TIMEOUT_NS NS_PER_S /* somebody is typing */

struct completion {
	FILE *out;
	const struct invocation *invocation; /* as far as it has been typed */
	const char *typed;
	int kept; /* so many bytes of `typed` are finished items of a list */
};

/* Where a daemon lists the values of the words that have this key. */
static const struct listing {
	const char *key, *method, *array;
} listings[] = {
	{"host", "lab.show", "hosts"},    {"hosts", "lab.show", "hosts"},
	{"members", "lab.show", "hosts"}, {"switch", "switch.list", "switches"},
	{"port", "port.list", "ports"},   {"ports", "port.list", "ports"},
	{"link", "link.list", "links"},   {"tree", "tree.list", "trees"},
};

static void offer_part(const struct completion *completion, const char *text, size_t length)
{
	const char *start = completion->typed + completion->kept;

	if (strlen(start) <= length && strncmp(text, start, strlen(start)) == 0)
		fprintf(completion->out, "%.*s%.*s\n", completion->kept, completion->typed,
			(int)length, text);
}

static void offer(const struct completion *completion, const char *text)
{
	if (text && *text)
		offer_part(completion, text, strlen(text));
}

static void offer_commands(const struct completion *completion, const char *noun)
{
	const char *previous = "";

	for (const struct command *const *group = command_groups; *group; group++) {
		for (const struct command *command = *group; command->name; command++) {
			size_t length = strcspn(command->name, " ");

			if (noun)
				offer(completion, parse_verb(command, noun));
			else if (strncmp(previous, command->name, length + 1) != 0)
				offer_part(completion, command->name, length);
			previous = command->name;
		}
	}
}

static void offer_option(const struct completion *completion, const struct word *option)
{
	char text[NAME_SIZE];

	snprintf(text, sizeof(text), "--%s", option->name);
	offer(completion, text);
}

static void offer_options(const struct completion *completion)
{
	const struct command *command = completion->invocation->command;
	struct word option;

	for (size_t i = 0; command && (option = parse_option_at(command, i)).name; i++)
		offer_option(completion, &option);
	for (size_t i = 0; global_options[i].name; i++)
		offer_option(completion, &global_options[i]);
}

/* Those words of `text` that the option would take. */
static void offer_choices(const struct completion *completion, const struct word *option,
			  const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "|, ");
		char choice[NAME_SIZE];
		struct error ignored;

		snprintf(choice, sizeof(choice), "%.*s", (int)length, text);
		if (!option->check || option->check(word_key(option), choice, &ignored))
			offer(completion, choice);
		text += length + (text[length] != '\0');
	}
}

static void offer_labs(const struct completion *completion)
{
	struct error ignored;
	size_t count = 0;
	struct lab_folder *folders = lab_folder_list(&count, &ignored);

	for (size_t i = 0; folders && i < count; i++)
		offer(completion, folders[i].name);
	free(folders);
}

static void offer_topologies(const struct completion *completion)
{
	for (size_t i = 0; topology_preset_example(i); i++)
		offer(completion, topology_preset_example(i));
	fputs(":files\n", completion->out);
}

static void offer_listed(const struct completion *completion, const struct listing *listing)
{
	json_t *node = json_object_get(completion->invocation->params, "switch");
	json_t *params = NULL, *result = NULL, *item;
	char path[PATH_MAX];
	struct error ignored;
	size_t i;

	if (strcmp(listing->array, "ports") == 0)
		params = json_pack("{s:O*}", "switch", node);
	if (command_find_socket(completion->invocation, path, &ignored))
		result = rpc_call(path, listing->method, params, ASK_TIMEOUT_NS, &ignored);
	json_array_foreach(json_object_get(result, listing->array), i, item)
		offer(completion, rpc_text(item, "name"));
	json_decref(result);
	json_decref(params);
}

static const struct listing *find_listing(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(listings); i++)
		if (strcmp(listings[i].key, key) == 0)
			return &listings[i];
	return NULL;
}

static bool is_path(const char *placeholder)
{
	return strncmp(placeholder, "FILE", strlen("FILE")) == 0 ||
	       strcmp(placeholder, "PATH") == 0 || strcmp(placeholder, "CAPTURE") == 0;
}

static void offer_values(struct completion *completion, const struct word *word)
{
	const char *placeholder = word->value ? word->value : word->name;
	const char *comma = strrchr(completion->typed, ',');
	/* capture's --host has the key of --switch. */
	const struct listing *listing = find_listing(word->name) ?: find_listing(word_key(word));

	if (word->kind == WORD_LIST && comma)
		completion->kept = comma + 1 - completion->typed;
	if (listing)
		offer_listed(completion, listing);
	else if (strcmp(word->name, "lab") == 0 || strcmp(word->name, "name") == 0)
		offer_labs(completion);
	else if (strcmp(placeholder, "TOPOLOGY") == 0)
		offer_topologies(completion);
	else if (strchr(placeholder, '|'))
		offer_choices(completion, word, placeholder);
	else if (strcmp(placeholder, "MODE") == 0 && word->check)
		offer_choices(completion, word, word->help);
	else if (is_path(placeholder))
		fputs(":files\n", completion->out);
}

/* The index of the word with which a command to run starts, or -1. */
static ptrdiff_t find_trailing(char **words)
{
	struct parse_result parsed;
	struct error ignored;

	parse_command_line(command_groups, words, &parsed, &ignored);
	parse_release(&parsed);
	return parsed.invocation.trailing ? parsed.invocation.trailing - words : -1;
}

void complete_print(FILE *out, char **words)
{
	struct parse_result parsed;
	struct completion completion = {.out = out, .invocation = &parsed.invocation};
	ptrdiff_t trailing = find_trailing(words);
	char **last = words;
	struct error ignored;

	if (!*words)
		return;
	while (last[1])
		last++;
	completion.typed = *last;
	*last = NULL;
	parse_command_line(command_groups, words, &parsed, &ignored);

	const struct command *command = parsed.invocation.command;
	struct word next = parse_next_word(command_groups, words, &parsed);

	if (command && trailing >= 0)
		fprintf(out, ":%s %td\n", command->own_parser ? "own" : "command", trailing);
	else if (completion.typed[0] == '-' || (command && !next.name))
		offer_options(&completion);
	else if (next.name)
		offer_values(&completion, &next);
	else if (!parsed.is_unknown)
		offer_commands(&completion, parsed.noun);
	parse_release(&parsed);
}
