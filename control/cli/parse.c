/*
 * Two passes. The first finds the command, --json and --help, and cannot fail, so that a mistake
 * early in the line is still reported in the form that the rest of it asks for. The second checks
 * each word and stores it.
 */
#include "control/cli/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "control/topology/options.h"

const struct word global_options[] = {
	{.name = "lab",
	 .value = "NAME",
	 .help = "the lab to talk to (default: $SUMWIRE_LAB, or the only one)",
	 .check = command_check_name},
	{.name = "socket", .value = "PATH", .help = "a daemon's control socket, instead of a lab"},
	{.name = "json", .kind = WORD_SET, .help = "print JSON instead of text"},
	{.name = "help", .kind = WORD_SET, .help = "explain a command"},
	{.name = "version", .kind = WORD_SET, .help = "print the version"},
	{0},
};

struct scanner {
	const struct command *const *groups;
	char **next;
	bool options_ended;
};

struct token {
	bool is_option;
	char option[NAME_SIZE]; /* with its dashes */
	const char *text;       /* a word, or an option's value if it has one */
};

const char *parse_verb(const struct command *command, const char *noun)
{
	size_t length = strcspn(command->name, " ");

	if (strlen(noun) != length || strncmp(command->name, noun, length) != 0)
		return NULL;
	return command->name + length + (command->name[length] == ' ');
}

static size_t word_count(const struct word *words)
{
	size_t count = 0;

	while (words && words[count].name)
		count++;
	return count;
}

struct word parse_option_at(const struct command *command, size_t index)
{
	size_t own = word_count(command->options);
	const struct fabric_option *option;

	if (index < own)
		return command->options[index];
	if (!command->fabric_options || index - own >= FABRIC_OPTION_COUNT)
		return (struct word){0};
	option = &fabric_options[index - own];
	return (struct word){.name = option->name,
			     .value = option->value,
			     .help = option->help,
			     .kind = WORD_FABRIC,
			     .check = fabric_option_check};
}

/* The name is NULL past the last, unless that repeats. */
static struct word argument_at(const struct command *command, size_t index)
{
	size_t count = word_count(command->arguments);

	if (count > 0 && index >= count && command->arguments[count - 1].repeats)
		index = count - 1;
	return index < count ? command->arguments[index] : (struct word){0};
}

static bool is_named(const struct word *word, const char *typed)
{
	if (typed[1] != '-')
		return word->letter && typed[1] == word->letter && !typed[2];
	return strcmp(typed + 2, word->name) == 0;
}

static bool find_option(const struct command *command, const char *typed, struct word *option)
{
	for (size_t i = 0; (*option = global_options[i]).name; i++)
		if (is_named(option, typed))
			return true;
	for (size_t i = 0; (*option = parse_option_at(command, i)).name; i++)
		if (is_named(option, typed))
			return true;
	return false;
}

/* The command may not be known yet, so any command's option of that name decides. */
static bool takes_value(const struct command *const *groups, const char *typed)
{
	struct word option;

	for (; *groups; groups++)
		for (const struct command *command = *groups; command->name; command++)
			if (find_option(command, typed, &option))
				return !word_is_flag(&option);
	return false;
}

static void scan_option(struct scanner *scanner, const char *text, struct token *token)
{
	if (strcmp(text, "-h") == 0)
		text = "--help";
	/* A number may follow a letter directly, as in -c1. */
	bool has_number = isalpha((unsigned char)text[1]) && isdigit((unsigned char)text[2]);
	size_t length = has_number ? 2 : strcspn(text, "=");

	*token = (struct token){.is_option = true,
				.text = text[length] ? text + length + !has_number : NULL};
	text_format(token->option, sizeof(token->option), "%.*s", (int)length, text);
	text_sanitize(token->option);
	if (!token->text && *scanner->next && strncmp(*scanner->next, "--", 2) != 0 &&
	    takes_value(scanner->groups, token->option))
		token->text = *scanner->next++;
}

static bool scan(struct scanner *scanner, struct token *token)
{
	const char *text;

	if (*scanner->next && !scanner->options_ended && strcmp(*scanner->next, "--") == 0) {
		scanner->options_ended = true;
		scanner->next++;
	}
	if (!*scanner->next)
		return false;
	text = *scanner->next++;
	if (!scanner->options_ended && text[0] == '-' && text[1])
		scan_option(scanner, text, token);
	else
		*token = (struct token){.text = text};
	return true;
}

/* With a NULL verb, any command of that noun. */
static const struct command *find_command(const struct command *const *groups, const char *noun,
					  const char *verb)
{
	for (; *groups; groups++) {
		for (const struct command *command = *groups; command->name; command++) {
			const char *own = parse_verb(command, noun);

			if (own && (!verb || strcmp(own, verb) == 0))
				return command;
		}
	}
	return NULL;
}

/* What the first pass learns beyond the result. */
struct first_pass {
	const char *unknown; /* the word that should have been a noun or a verb */
	size_t name_words;   /* how many words name the command */
	size_t arguments;
};

static void note_name(const struct command *const *groups, const char *word,
		      struct first_pass *pass, struct parse_result *result)
{
	const struct command **command = &result->invocation.command;

	if (pass->name_words++ == 0 && strcmp(word, "help") == 0) {
		result->action = PARSE_HELP;
	} else if (result->noun) {
		*command = find_command(groups, result->noun, word);
		pass->unknown = *command ? NULL : word;
	} else if (find_command(groups, word, NULL)) {
		result->noun = word;
		*command = find_command(groups, word, "");
	} else {
		pass->unknown = word;
	}
}

static void note_option(const char *option, struct parse_result *result)
{
	if (strcmp(option, "--json") == 0)
		result->invocation.json = true;
	else if (strcmp(option, "--help") == 0)
		result->action = PARSE_HELP;
	else if (strcmp(option, "--version") == 0)
		result->action = PARSE_VERSION;
}

static struct first_pass run_first_pass(struct scanner scanner, struct parse_result *result)
{
	struct invocation *invocation = &result->invocation;
	struct first_pass pass = {0};
	struct token token;

	while (!invocation->trailing && scan(&scanner, &token)) {
		const struct command *command = invocation->command;

		if (token.is_option)
			note_option(token.option, result);
		else if (!command && !pass.unknown)
			note_name(scanner.groups, token.text, &pass, result);
		else if (command && command->trailing &&
			 pass.arguments++ == word_count(command->arguments))
			invocation->trailing = scanner.next - 1;
		if (invocation->command && invocation->command->own_parser)
			invocation->trailing = scanner.next;
	}
	return pass;
}

static json_t *text_value(const struct word *word, const char *text, struct error *err)
{
	json_t *value;

	if (word->check && !word->check(word_key(word), text, err))
		return NULL;
	value = json_string(text);
	if (!value)
		error_format(err, "\"%s\" is not UTF-8", text_quote(text).text);
	return value;
}

static json_t *list_value(const struct word *word, const char *text, struct error *err)
{
	json_t *list = json_array();

	for (;; text++) {
		size_t length = strcspn(text += strspn(text, " "), ",");
		/* a name that is truncated to this is still refused as too long */
		char item[2 * NAME_SIZE];

		snprintf(item, sizeof(item), "%.*s", (int)length, text);
		if (json_array_append_new(list, text_value(word, item, err)) < 0) {
			json_decref(list);
			return NULL;
		}
		text += length;
		if (!*text)
			return list;
	}
}

static json_t *word_value(const struct word *word, const char *text, struct error *err)
{
	if (word_is_flag(word))
		return json_boolean(word->kind == WORD_SET);
	return word->kind == WORD_LIST ? list_value(word, text, err) : text_value(word, text, err);
}

static bool store(json_t *object, const struct word *word, const char *text, struct error *err)
{
	json_t *value = word_value(word, text, err);
	json_t *earlier = json_object_get(object, word_key(word));

	if (!value)
		return false;
	if (earlier && !json_equal(earlier, value)) {
		json_decref(value);
		return error_set(err, "--%s contradicts an earlier option; give only one",
				 word->name);
	}
	return json_object_set_new(object, word_key(word), value) == 0 ||
	       error_set(err, "out of memory");
}

static bool append(json_t *object, const struct word *word, const char *text, struct error *err)
{
	json_t *value = text_value(word, text, err);

	if (!value)
		return false;
	if (!json_object_get(object, word_key(word)))
		json_object_set_new(object, word_key(word), json_array());
	return json_array_append_new(json_object_get(object, word_key(word)), value) == 0 ||
	       error_set(err, "out of memory");
}

static bool take_target(const char **target, const struct word *option, const char *text,
			struct invocation *invocation, struct error *err)
{
	if (option->check && !option->check(option->name, text, err))
		return false;
	if ((invocation->lab || invocation->socket) && (!*target || strcmp(*target, text) != 0))
		return error_set(err, "give one --lab or one --socket");
	*target = text;
	return true;
}

static bool take_option(const struct token *token, struct invocation *invocation, struct error *err)
{
	struct word option;

	if (!find_option(invocation->command, token->option, &option))
		return error_set(err, "`%s` has no option %s", invocation->command->name,
				 token->option);
	if (word_is_flag(&option)) {
		if (token->text)
			return error_set(err, "%s takes no value", token->option);
		return strcmp(option.name, "json") == 0 ||
		       store(invocation->params, &option, "", err);
	}
	if (!token->text)
		return error_set(err, "%s needs a value: %s", token->option, option.value);
	if (strcmp(option.name, "lab") == 0)
		return take_target(&invocation->lab, &option, token->text, invocation, err);
	if (strcmp(option.name, "socket") == 0)
		return take_target(&invocation->socket, &option, token->text, invocation, err);
	return store(option.kind == WORD_FABRIC ? invocation->fabric : invocation->params, &option,
		     token->text, err);
}

static bool take_argument(size_t index, const char *text, struct invocation *invocation,
			  struct error *err)
{
	const struct command *command = invocation->command;
	struct word argument = argument_at(command, index);

	if (!argument.name)
		return error_set(err, "`%s` does not expect \"%s\"", command->name,
				 text_quote(text).text);
	return (argument.repeats ? append : store)(invocation->params, &argument, text, err);
}

static bool take_words(struct scanner scanner, size_t name_words, struct invocation *invocation,
		       struct error *err)
{
	struct token token;
	size_t arguments = 0;

	while (scanner.next != invocation->trailing && scan(&scanner, &token) &&
	       scanner.next - 1 != invocation->trailing) {
		bool taken = true;

		if (token.is_option)
			taken = take_option(&token, invocation, err);
		else if (name_words > 0)
			name_words--;
		else
			taken = take_argument(arguments++, token.text, invocation, err);
		if (!taken)
			return false;
	}
	return true;
}

static bool is_given(const struct invocation *invocation, const struct word *word)
{
	return json_object_get(invocation->params, word_key(word));
}

static bool check_complete(const struct invocation *invocation, struct error *err)
{
	const struct command *command = invocation->command;
	bool has_setting = false;

	for (const struct word *word = command->arguments; word && word->name; word++)
		if (!word->optional && !is_given(invocation, word))
			return error_set(err, "`%s` needs %s", command->name, word->name);
	for (const struct word *word = command->options; word && word->name; word++) {
		if (word->required && !is_given(invocation, word))
			return error_set(err, "`%s` needs --%s %s", command->name, word->name,
					 word->value);
		has_setting |= !word->selects && is_given(invocation, word);
	}
	if (command->needs_option && !has_setting)
		return error_set(err, "`%s` needs an option that says what to change",
				 command->name);
	if (command->trailing && !invocation->trailing)
		return error_set(err, "`%s` needs a command to run, after --", command->name);
	return !command->check || command->check(invocation->params, err);
}

bool parse_command_line(const struct command *const *groups, char **argv,
			struct parse_result *result, struct error *err)
{
	struct scanner scanner = {.groups = groups, .next = argv};
	struct invocation *invocation = &result->invocation;
	struct first_pass pass;

	*result = (struct parse_result){
		.invocation = {.params = json_object(), .fabric = json_object()}};
	pass = run_first_pass(scanner, result);
	result->is_unknown = pass.unknown;
	if (pass.unknown)
		return error_set(err, "there is no command `%s%s%s`",
				 result->noun ? result->noun : "", result->noun ? " " : "",
				 text_quote(pass.unknown).text);
	if (result->action != PARSE_RUN)
		return true;
	if (!invocation->command)
		return error_set(err, "`%s` needs a command",
				 result->noun ? result->noun : "sumwire");
	return take_words(scanner, pass.name_words, invocation, err) &&
	       check_complete(invocation, err);
}

struct word parse_next_word(const struct command *const *groups, char **argv,
			    const struct parse_result *result)
{
	static const struct command no_command;
	const struct command *command = result->invocation.command ?: &no_command;
	struct scanner scanner = {.groups = groups, .next = argv};
	size_t name_words = run_first_pass(scanner, &(struct parse_result){0}).name_words,
	       words = 0;
	struct token token = {0};
	struct word option;

	while (scan(&scanner, &token))
		words += !token.is_option;
	if (token.is_option && !token.text && find_option(command, token.option, &option) &&
	    !word_is_flag(&option))
		return option;
	return argument_at(command, words - name_words);
}

void parse_release(struct parse_result *result)
{
	json_decref(result->invocation.params);
	json_decref(result->invocation.fabric);
}
