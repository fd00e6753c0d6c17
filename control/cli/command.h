/*
 * The one table of commands, which drives parsing, help, completion and the manual page. A command
 * maps its words to the parameters of a daemon's method, or to a function of its own. Either gives
 * one JSON value, which is printed as it is for --json and rendered as text otherwise.
 *
 * Tables are static, and their lists end with a NULL name. Main thread only.
 */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"

#define EXIT_USAGE 2

enum word_kind {
	WORD_TEXT,   /* a string */
	WORD_LIST,   /* a,b,c: an array of strings */
	WORD_SET,    /* an option without a value: true */
	WORD_CLEAR,  /* an option without a value: false */
	WORD_FABRIC, /* a string that goes to invocation.fabric */
};

/*
 * An argument or an option. Since options may come before the command, those of one name must
 * agree, across all commands, on whether they take a value.
 */
struct word {
	const char *name;  /* an argument's "NAME", or an option's "hosts" */
	const char *key;   /* in the parameters; NULL for the same as `name` */
	const char *value; /* stands for an option's value in help */
	const char *help;
	enum word_kind kind;
	bool optional; /* for an argument; they are the last ones */
	bool repeats;  /* for the last argument: its key holds an array of all that were given */
	bool required; /* for an option */
	char letter;   /* for an option: 'c' if -c means the same */
	/* for an option: it picks the target, so it does not satisfy `needs_option` */
	bool selects;
	/* May be NULL. A refusal is wrong usage. Each item of a list is checked by itself. */
	bool (*check)(const char *key, const char *text, struct error *err);
};

/* For a command's arguments and options: WORDS({.name = "NAME", .key = "name"}, ...). */
#define WORDS(...) ((const struct word[]){__VA_ARGS__, {0}})

struct invocation {
	const struct command *command;
	json_t *params;  /* the arguments and options that were given, by key */
	json_t *fabric;  /* the fabric options that were given, for topology_load */
	char **trailing; /* the command to run, ending with NULL; never empty where one is taken */
	const char *lab; /* --lab, or NULL */
	const char *socket; /* --socket, or NULL */
	bool json;
	/* set by a function that prints JSON Lines; errors then take one line too */
	bool json_lines;
	/* A function may set this. Left at 0, the exit status is 0 with a result and 1 without. */
	int exit_status;
};

struct command {
	const char *name;    /* "counters", or a noun and a verb: "port add" */
	const char *summary; /* one line, with no full stop */
	const char *details; /* for --help, or NULL; lines end with a newline */
	const struct word *arguments, *options;
	bool fabric_options;
	bool trailing;     /* it ends with `-- COMMAND...` */
	bool own_parser;   /* all words after its name, maybe none, go to invocation.trailing */
	bool needs_option; /* it would do nothing without one of its options */
	bool changes;      /* it changes the fabric through `method`, so a script may run it */
	/* May be NULL. Checks the words together. A refusal is wrong usage. */
	bool (*check)(const json_t *params, struct error *err);

	/* `run` comes first, if there is one. It returns a new reference, or NULL with `err` set.
	 */
	const char *method;
	json_t *(*run)(struct invocation *invocation, struct error *err);
	/*
	 * Renders the result (table.h). NULL prints nothing. A JSON null is never printed at all.
	 */
	void (*print)(FILE *out, json_t *result);
};

/* The socket of --socket, --lab, $SUMWIRE_LAB, the only lab, or else a daemon that runs alone. */
bool command_find_socket(const struct invocation *invocation, char path[PATH_MAX],
			 struct error *err);
/* Calls a method there. `params` is borrowed, and may be NULL. */
json_t *command_call(const struct invocation *invocation, const char *method, json_t *params,
		     struct error *err);

/* For word.check: a name of base/name.h. The key says of what, unless it is just "name". */
bool command_check_name(const char *key, const char *text, struct error *err);

/* For the commands that act on one switch. */
#define SWITCH_OPTION \
	{ \
		.name = "switch", .value = "NAME", .help = "the switch (default: the only one)", \
		.selects = true, .check = command_check_name \
	}
