/*
 * A command line, read against the table of commands. It does no I/O. The result points into
 * `argv` and the table, and owns its JSON until parse_release.
 */
#pragma once

#include "control/cli/command.h"

enum parse_action {
	PARSE_RUN,
	PARSE_HELP, /* on the command, else on the noun, else on everything */
	PARSE_VERSION,
};

struct parse_result {
	enum parse_action action;
	const char *noun; /* the first word, if some command starts with it */
	bool is_unknown;  /* a word that should have named the command does not */
	struct invocation invocation;
};

/* Those that every command takes. */
extern const struct word global_options[];

/*
 * `argv` lacks the program's name and ends with NULL. A failure is wrong usage, after which the
 * noun, the command and --json are still set as far as they were given.
 */
bool parse_command_line(const struct command *const *groups, char **argv,
			struct parse_result *result, struct error *err);
void parse_release(struct parse_result *result);

/*
 * For completion: the option whose value would come after `argv`, or else the argument. The name is
 * NULL if there is neither. `result` is that of parsing `argv`, also if that failed.
 */
struct word parse_next_word(const struct command *const *groups, char **argv,
			    const struct parse_result *result);

/* What follows `noun` in the command's name, "" if nothing does, or NULL for another noun. */
const char *parse_verb(const struct command *command, const char *noun);

/* A command's options and then its fabric options, by index. The name is NULL past the last. */
struct word parse_option_at(const struct command *command, size_t index);

static inline const char *word_key(const struct word *word)
{
	return word->key ? word->key : word->name;
}

static inline bool word_is_flag(const struct word *word)
{
	return word->kind == WORD_SET || word->kind == WORD_CLEAR;
}
