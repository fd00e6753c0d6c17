/* Command lines against the real table, and against a small one for the shapes that it may lack. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "control/cli/command_table.h"
#include "control/cli/parse.h"

static const struct command toy_commands[] = {
	{.name = "toy up",
	 .arguments = WORDS({.name = "FILE", .key = "file", .optional = true}),
	 .fabric_options = true},
	{.name = "toy exec", .arguments = WORDS({.name = "HOST", .key = "host"}), .trailing = true},
	{0},
};
static const struct command *const toy_groups[] = {toy_commands, NULL};

struct line {
	char text[256], *argv[32];
	struct parse_result result;
	struct error err;
};

/* Words are separated by spaces. */
static bool parse(struct line *line, const char *text)
{
	char *rest = line->text;

	*line = (struct line){0};
	snprintf(line->text, sizeof(line->text), "%s", text);
	for (char **word = line->argv; *text && (*word = strsep(&rest, " ")); word++)
		;
	return parse_command_line(strstr(text, "toy") ? toy_groups : command_groups, line->argv,
				  &line->result, &line->err);
}

static void write_meaning(FILE *out, const struct invocation *invocation)
{
	fprintf(out, "%s ", invocation->command->name);
	json_dumpf(invocation->params, out, JSON_SORT_KEYS | JSON_COMPACT);
	if (json_object_size(invocation->fabric))
		json_dumpf(invocation->fabric, out, JSON_SORT_KEYS | JSON_COMPACT);
	if (invocation->lab)
		fprintf(out, " lab=%s", invocation->lab);
	if (invocation->socket)
		fprintf(out, " socket=%s", invocation->socket);
	fputs(invocation->json ? " json" : "", out);
	for (char **word = invocation->trailing; word && *word; word++)
		fprintf(out, " <%s>", *word);
}

static void good_lines(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"counters", "counters {}"},
		{"--lab x --json port list", "port list {} lab=x json"},
		{"port --lab=x list --json --json --lab x", "port list {} lab=x json"},
		{"--lab port port list", "port list {} lab=port"},
		{"--socket=a=b counters", "counters {} socket=a=b"},
		{"--rate 1G link --down set h1:s1 --loss=1%",
		 "link set {\"link\":\"h1:s1\",\"loss\":\"1%\",\"rate\":\"1G\",\"up\":false}"},
		{"port set --up list", "port set {\"port\":\"list\",\"up\":true}"},
		{"-c12 top", "top {\"count\":\"12\"}"},
		{"tree show help", "tree show {\"tree\":\"help\"}"},
		{"tree create t --hosts h1,h2",
		 "tree create {\"hosts\":[\"h1\",\"h2\"],\"tree\":\"t\"}"},
		{"toy up", "toy up {}"},
		{"toy up -- --json", "toy up {\"file\":\"--json\"}"},
		{"--mtu 1500 toy up -", "toy up {\"file\":\"-\"}{\"mtu\":\"1500\"}"},
		{"toy exec h1 --json -- ls --help -- x",
		 "toy exec {\"host\":\"h1\"} json <ls> <--help> <--> <x>"},
		{"toy exec h1 ls --json", "toy exec {\"host\":\"h1\"} <ls> <--json>"},
		{"toy exec -- h1 --version", "toy exec {\"host\":\"h1\"} <--version>"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char meaning[256];
		FILE *out = fmemopen(meaning, sizeof(meaning), "w");
		struct line line;

		if (!parse(&line, cases[i][0]))
			fail_msg("%s: %s", cases[i][0], line.err.text);
		assert_int_equal(line.result.action, PARSE_RUN);
		write_meaning(out, &line.result.invocation);
		fclose(out);
		assert_string_equal(meaning, cases[i][1]);
		parse_release(&line.result);
	}
}

static void bad_lines(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"", "needs a command"},
		{"port", "`port` needs a command"},
		{"count", "no command `count`"},
		{"port li", "no command `port li`"},
		{"port li --help", "no command `port li`"},
		{"port list --js", "no option --js"},
		{"port list -j", "no option -j"},
		{"port list --rate 1G", "`port list` has no option --rate"},
		{"port list s1", "does not expect \"s1\""},
		{"port list --json=1", "--json takes no value"},
		{"port list --lab", "--lab needs a value"},
		{"port list --lab --json", "--lab needs a value"},
		{"port list --lab ../x", "lab name"},
		{"port list --lab x --socket y", "one --lab or one --socket"},
		{"port list --lab x --lab y", "one --lab or one --socket"},
		{"port add p", "needs SPEC"},
		{"port set p --switch s1", "what to change"},
		{"port set p --up --down", "--down contradicts"},
		{"link set all --rate 1G --rate 2G", "--rate contradicts"},
		{"link set all --loss -1%", "--loss: \"-1%\""},
		{"link set \xff --up", "not UTF-8"},
		{"fdb del 02:00:00:00:00", "not a MAC address"},
		{"fdb del 02:00:00:00:00:01 --vlan 4095", "--vlan"},
		{"tree create t", "needs --hosts"},
		{"tree create t --hosts h1,,h2", "host name \"\""},
		{"tree create t --hosts h1 --lanes 0", "--lanes"},
		{"tree show a\nb", "\"a?b\""},
		{"toy up --mtu 5", "--mtu"},
		{"toy exec h1 --", "needs a command to run"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct line line;

		if (parse(&line, cases[i][0]) || !strstr(line.err.text, cases[i][1]))
			fail_msg("%s: \"%s\" lacks \"%s\"", cases[i][0], line.err.text,
				 cases[i][1]);
		parse_release(&line.result);
	}
}

static void help_and_json_are_seen_past_a_mistake(void **state UNUSED)
{
	static const char *const lines[] = {"link set --rate fast --help", "help link set",
					    "-h link set"};
	struct line line;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		assert_true(parse(&line, lines[i]));
		assert_int_equal(line.result.action, PARSE_HELP);
		assert_string_equal(line.result.invocation.command->name, "link set");
		parse_release(&line.result);
	}
	assert_false(parse(&line, "prot list --what --json"));
	assert_true(line.result.invocation.json);
	parse_release(&line.result);
}

/* The parser must know whether an option has a value before it knows the command. */
static void check_option(const struct word *option, json_t *flags)
{
	json_t *earlier = json_object_get(flags, option->name);

	assert_non_null(option->help);
	assert_true(word_is_flag(option) == !option->value);
	if (earlier && json_is_true(earlier) != word_is_flag(option))
		fail_msg("--%s takes a value in only some commands", option->name);
	json_object_set_new(flags, option->name, json_boolean(word_is_flag(option)));
}

static void the_table_is_consistent(void **state UNUSED)
{
	json_t *flags = json_object();
	struct word option;

	for (const struct word *global = global_options; global->name; global++)
		check_option(global, flags);
	for (const struct command *const *group = command_groups; *group; group++) {
		for (const struct command *command = *group; command->name; command++) {
			assert_non_null(command->summary);
			/* A script calls the method of a change, even one that has `run`. */
			assert_true(command->changes ? command->method != NULL
						     : !command->method != !command->run);
			for (size_t i = 0; (option = parse_option_at(command, i)).name; i++)
				check_option(&option, flags);
		}
	}
	json_decref(flags);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(good_lines),
		cmocka_unit_test(bad_lines),
		cmocka_unit_test(help_and_json_are_seen_past_a_mistake),
		cmocka_unit_test(the_table_is_consistent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
