#include "control/lab/openmpi.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"
#include "control/lab/enter.h"

/* Open MPI 5 starts ranks with PRRTE, which has its own names for the launcher's settings. */
struct setting {
	const char *name, *name_since_5; /* NULL where that release has no such setting */
	const char *value;
};

#define SAME(name) name, name

static const struct setting defaults[] = {
	{SAME("OMPI_ALLOW_RUN_AS_ROOT"), "1"},
	{SAME("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"), "1"},
	/* The hosts share this machine's cores. */
	{SAME("OMPI_MCA_mpi_yield_when_idle"), "1"},
	{"OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy", "none"},
	{"OMPI_MCA_rmaps_base_oversubscribe", NULL, "1"},
	{NULL, "PRTE_MCA_rmaps_default_mapping_policy", "slot:oversubscribe"},
	{"OMPI_MCA_rtc_hwloc_vmhole", "PRTE_MCA_rtc_hwloc_vmhole", "none"},
	{NULL, "PMIX_MCA_pmix_hwloc_hole_kind", "none"},
	/*
	 * Linux shares cores between sessions, so a session for each rank would starve the switch.
	 */
	{"OMPI_MCA_orte_leave_session_attached", "PRTE_MCA_prte_leave_session_attached", "1"},
	/* The machine's RDMA devices would bypass the fabric. */
	{SAME("OMPI_MCA_pml"), "ob1"},
	{"OMPI_MCA_btl", NULL, "self,vader,tcp"},
	{NULL, "OMPI_MCA_btl", "self,sm,tcp"},
	{NULL, "OMPI_MCA_osc", "sm,rdma"},
	{"OMPI_MCA_plm", NULL, "rsh"},
	{NULL, "PRTE_MCA_plm", "ssh"},
	{"OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent", "sumwire lab rsh"},
	{"OMPI_MCA_plm_rsh_no_tree_spawn", "PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
	/* Ask neither a batch system nor DNS about the lab's hosts. */
	{"OMPI_MCA_ras", NULL, "^slurm,gridengine,tm,lsf"},
	{NULL, "PRTE_MCA_ras", "^slurm,gridengine,pbs,lsf"},
	{SAME("OMPI_MCA_if_base_do_not_resolve"), "1"},
	{NULL, "PRTE_MCA_prte_do_not_resolve", "1"},
	{"OMPI_MCA_orte_keep_fqdn_hostnames", "PRTE_MCA_prte_keep_fqdn_hostnames", "1"},
	{"OMPI_MCA_regx", NULL, "naive"},
	/* A rank must reach its launcher to abort, also when the host has lost its interface. */
	{NULL, "PMIX_MCA_ptl_base_if_include", "lo"},
};

/*
 * Over TCP, Open MPI 4 has windows from pt2pt, which refuses MPI_THREAD_MULTIPLE, and from UCX. It
 * prefers UCX if it was built with it. Debian's configuration rules out both.
 */
static const struct setting windows_over_tcp[] = {
	{"OMPI_MCA_osc", NULL, "^rdma"},
	{"UCX_TLS", NULL, "self,tcp"},
	/* It is loaded into every rank, and must leave the allocator and the signals alone. */
	{"OMPI_MCA_osc_ucx_opal_mem_hooks", NULL, "0"},
	{"UCX_MEM_EVENTS", NULL, "no"},
	{"UCX_ERROR_SIGNALS", NULL, ""},
	{"UCX_DEBUG_SIGNO", NULL, "0"},
	/* In MPI_Finalize it would print an error for each peer that has finished first. */
	{"UCX_LOG_LEVEL", NULL, "fatal"},
};

static const struct setting windows_in_memory[] = {
	{"OMPI_MCA_osc", NULL, "sm,rdma"},
};

/* Open MPI names its files after hosts, whose names all labs share. */
static const struct setting folders[] = {
	{"OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base", NULL},
	{"OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory", NULL},
	{SAME("OMPI_MCA_osc_sm_backing_directory"), NULL},
	{SAME("OMPI_MCA_osc_rdma_backing_directory"), NULL},
};

static bool is_in_path(const char *program)
{
	const char *list = getenv("PATH");
	char path[PATH_MAX];

	for (const char *at = list ? list : "/bin:/usr/bin", *end; *at; at = end + (*end == ':')) {
		end = strchrnul(at, ':');
		snprintf(path, sizeof(path), "%.*s/%s", (int)(end - at), at, program);
		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

/* From a line such as "mpirun (Open MPI) 5.0.7" or "mpirun.openmpi (OpenRTE) 4.1.4"; else 0. */
static long major_version_of(const char *mpirun)
{
	char command[64], line[256];
	long major = 0;

	snprintf(command, sizeof(command), "%s --version", mpirun);
	FILE *output = popen(command, "re"); /* NOLINT(cert-env33-c): the words are ours */
	if (!output)
		return 0;
	while (fgets(line, sizeof(line), output))
		if (!major && strstr(line, " (Open") && strchr(line, ')'))
			major = strtol(strchr(line, ')') + 1, NULL, 10);
	pclose(output);
	return major;
}

bool lab_openmpi_find(struct lab_openmpi *openmpi, struct error *err)
{
	/* On Debian the plain name may be MPICH's. */
	openmpi->mpirun = is_in_path("mpirun.openmpi") ? "mpirun.openmpi" : "mpirun";
	if (!is_in_path(openmpi->mpirun))
		return error_set(err, "mpirun is not in PATH; install Open MPI (openmpi-bin)");
	openmpi->major_version = major_version_of(openmpi->mpirun);
	return openmpi->major_version > 0 ||
	       error_set(err,
			 "\"%s --version\" does not name Open MPI; install Open MPI (openmpi-bin), "
			 "or put it first in PATH",
			 openmpi->mpirun);
}

static const char *name_of(const struct setting *setting, const struct lab_openmpi *openmpi)
{
	return openmpi->major_version >= 5 ? setting->name_since_5 : setting->name;
}

/* They are variables, so that the user's own variables and options win. */
static bool defaults_set(const struct lab_openmpi *openmpi, const struct setting *settings,
			 size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		const char *name = name_of(&settings[i], openmpi);

		if (name && !getenv(name) && !lab_variable_set(name, settings[i].value, err))
			return false;
	}
	return true;
}

bool lab_openmpi_configure(const struct lab_openmpi *openmpi, const char *folder, bool has_taps,
			   struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (!lab_variable_set(name_of(&folders[i], openmpi), folder, err))
			return false;
	if (!defaults_set(openmpi, defaults, ARRAY_SIZE(defaults), err))
		return false;
	if (has_taps)
		return defaults_set(openmpi, windows_over_tcp, ARRAY_SIZE(windows_over_tcp), err);
	return defaults_set(openmpi, windows_in_memory, ARRAY_SIZE(windows_in_memory), err);
}

bool lab_openmpi_wrap_ranks(const struct lab_openmpi *openmpi, const char *script,
			    struct error *err)
{
	/* Open MPI splits it at spaces, and knows no quotes. */
	static const struct setting agent = {"OMPI_MCA_orte_fork_agent",
					     "PRTE_MCA_odls_base_exec_agent",
					     "sh -c eval\t\"$SUMWIRE_MPI_SCRIPT\" sh"};

	return lab_variable_set("SUMWIRE_MPI_SCRIPT", script, err) &&
	       lab_variable_set(name_of(&agent, openmpi), agent.value, err);
}
