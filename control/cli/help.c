#include "control/cli/help.h"

#include "control/cli/parse.h"

#define LABEL_COLUMNS 30
#define USAGE_OPTIONS_MAX 6

/* Ends a line of which `used` columns are written. */
static void print_explanation(FILE *out, int used, const char *text)
{
	fprintf(out, "%*s%s\n", MAX(LABEL_COLUMNS - used, 2), "", text ? text : "");
}

static void print_option(FILE *out, const struct word *option)
{
	int used = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "  ");

	used += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
	print_explanation(out, used, option->help);
}

static void print_global_options(FILE *out)
{
	fputs("\nOptions of every command:\n", out);
	for (const struct word *option = global_options; option->name; option++)
		print_option(out, option);
}

static bool has_many_options(const struct command *command)
{
	size_t count = 0;

	while (command->options && command->options[count].name)
		count++;
	return count > USAGE_OPTIONS_MAX;
}

void help_print_usage(FILE *out, const struct command *command)
{
	fprintf(out, "Usage: sumwire %s", command->name);
	for (const struct word *word = command->arguments; word && word->name; word++)
		fprintf(out, word->optional ? " [%s%s]" : " %s%s", word->name,
			word->repeats ? "..." : "");
	if (has_many_options(command))
		fputs(" [OPTIONS]", out);
	for (const struct word *word = command->options; word && word->name; word++) {
		if (!word->required && has_many_options(command))
			continue;
		if (word_is_flag(word))
			fprintf(out, " [--%s]", word->name);
		else
			fprintf(out, word->required ? " --%s %s" : " [--%s %s]", word->name,
				word->value);
	}
	fprintf(out, "%s%s\n", command->fabric_options ? " [FABRIC OPTIONS]" : "",
		command->trailing ? " -- COMMAND..." : "");
}

void help_print_command(FILE *out, const struct command *command)
{
	struct word option;

	help_print_usage(out, command);
	fprintf(out, "\n%s.\n%s", command->summary, command->details ? command->details : "");
	if (command->arguments || parse_option_at(command, 0).name)
		fputc('\n', out);
	for (const struct word *word = command->arguments; word && word->name; word++)
		print_explanation(out, fprintf(out, "  %s", word->name), word->help);
	for (size_t i = 0; (option = parse_option_at(command, i)).name; i++)
		print_option(out, &option);
	print_global_options(out);
}

void help_print_list(FILE *out, const struct command *const *groups, const char *noun)
{
	fputs("Usage: sumwire COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (; *groups; groups++)
		for (const struct command *command = *groups; command->name; command++)
			if (!noun || parse_verb(command, noun))
				print_explanation(out, fprintf(out, "  %s", command->name),
						  command->summary);
	if (!noun)
		print_global_options(out);
	fputs("\n`sumwire COMMAND --help` explains one.\n", out);
}
