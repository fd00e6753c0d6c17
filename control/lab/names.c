#include "control/lab/names.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/lab/directory.h"

#define BLANKS " \t\r\n"

/* Those of RFC 6761, section 6.3, and those that distributions put in /etc/hosts. */
static bool is_loopback(const char *name)
{
	static const char *const patterns[] = {
		"localhost",     "localhost.*",     "*.localhost",   "*.localhost.",
		"localhost[46]", "localhost[46].*", "ip6-localhost", "ip6-loopback",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* "7" and "0x7" are 0.0.0.7, and gethostbyname looks up no name of only digits and dots. */
static bool is_numeric(const char *name)
{
	return inet_aton(name, &(struct in_addr){0}) || !name[strspn(name, "0123456789.")];
}

/* The first host that a resolver, which ignores case, finds under that name. Or NULL. */
static const struct topology_node *resolve(const struct topology *topology, const char *name)
{
	for (uint32_t node = topology->switch_count; node < topology->node_count; node++)
		if (strcasecmp(topology->nodes[node].name, name) == 0)
			return &topology->nodes[node];
	return NULL;
}

bool lab_names_check(const struct topology *topology, struct error *err)
{
	for (uint32_t node = topology->switch_count; node < topology->node_count; node++) {
		const char *name = topology->nodes[node].name;
		const struct topology_node *found = resolve(topology, name);

		if (is_loopback(name))
			return error_set(err,
					 "host \"%s\": on every host of a lab that name means the "
					 "host itself; rename it",
					 name);
		if (is_numeric(name))
			return error_set(err,
					 "host \"%s\": programs in a lab would read that name as "
					 "an address; rename it, such as to \"h%s\"",
					 name, name);
		if (found != &topology->nodes[node])
			return error_set(err,
					 "hosts \"%s\" and \"%s\": names resolve without regard to "
					 "case in a lab; rename one",
					 found->name, name);
	}
	return true;
}

/* A name with two entries would resolve to both, and to a loopback address first. */
static void copy_other_names(char *line, const struct topology *topology, FILE *names)
{
	char *rest;

	line[strcspn(line, "#")] = '\0';
	const char *address = strtok_r(line, BLANKS, &rest), *name;
	bool begun = false;

	while (address && (name = strtok_r(NULL, BLANKS, &rest)))
		if (!resolve(topology, name)) {
			fprintf(names, "%s %s", begun ? "" : address, name);
			begun = true;
		}
	if (begun)
		putc('\n', names);
}

bool lab_names_write(const char *directory, const struct topology *topology, struct error *err)
{
	char path[PATH_MAX];

	if (!lab_folder_file(directory, LAB_NAMES_FILE, path, err))
		return false;
	FILE *names = fopen(path, "we");
	if (!names)
		return error_set(err, "%s: %m", path);
	for (uint32_t node = topology->switch_count; node < topology->node_count; node++) {
		const struct topology_node *host = &topology->nodes[node];

		fprintf(names, "%s %s\n", ipv4_text(host->ip).text, host->name);
		if (ip_is_set(host->ip6))
			fprintf(names, "%s %s\n", ip_text(host->ip6).text, host->name);
	}
	FILE *machine = fopen("/etc/hosts", "re");
	if (machine) {
		char *line = NULL;

		for (size_t room = 0; getline(&line, &room, machine) >= 0;)
			copy_other_names(line, topology, names);
		free(line);
		fclose(machine);
	}
	return fclose(names) == 0 || error_set(err, "%s: %m", path);
}
