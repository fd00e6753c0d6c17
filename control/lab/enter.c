#include "control/lab/enter.h"

#include <argz.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "control/lab/directory.h"
#include "control/lab/processes.h"
#include "control/lab/programs.h"
#include "control/rpc/method.h"

json_t *lab_host_find(json_t *lab, const char *name, struct error *err)
{
	json_t *host;
	size_t rank;

	json_array_foreach(json_object_get(lab, "hosts"), rank, host)
		if (strcmp(rpc_text(host, "name"), name) == 0)
			return host;
	error_format(err, "lab \"%s\" has no host \"%s\"; see \"sumwire lab show\"",
		     rpc_text(lab, "name"), name);
	return NULL;
}

static const char *namespace_path(json_t *host, const char *kind)
{
	return rpc_text(json_object_get(host, "namespaces"), kind);
}

bool lab_is_isolated(json_t *lab)
{
	return namespace_path(json_array_get(json_object_get(lab, "hosts"), 0), "net") != NULL;
}

static bool join(json_t *host, const char *kind, int type, struct error *err)
{
	int fd = open(namespace_path(host, kind), O_RDONLY | O_CLOEXEC);
	bool ok = (fd >= 0 && setns(fd, type) == 0) ||
		  error_set(err,
			    "entering the %s namespace of %s: %m; run this as the user who ran "
			    "\"sumwire lab up\", with the same privileges",
			    kind, rpc_text(host, "name"));

	if (fd >= 0)
		close(fd);
	return ok;
}

/*
 * A user who is not root would lose every capability at exec. These hold over the lab's namespaces
 * only: the first three for ip, tc, tcpdump and low ports, the others for entering another host.
 */
static bool capabilities_keep(struct error *err)
{
	static const int kept[] = {CAP_NET_ADMIN, CAP_NET_RAW, CAP_NET_BIND_SERVICE, CAP_SYS_ADMIN,
				   CAP_SYS_PTRACE};
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
	bool ok = syscall(SYS_capget, &header, sets) == 0;

	for (size_t i = 0; ok && i < ARRAY_SIZE(kept); i++) {
		sets[CAP_TO_INDEX(kept[i])].inheritable |= CAP_TO_MASK(kept[i]);
		ok = syscall(SYS_capset, &header, sets) == 0 &&
		     prctl(PR_CAP_AMBIENT, (long)PR_CAP_AMBIENT_RAISE, (long)kept[i], 0L, 0L) == 0;
	}
	return ok || error_set(err, "keeping capabilities in the lab's user namespace: %m");
}

static bool join_user(json_t *host, struct error *err)
{
	const char *path = namespace_path(host, "user");
	struct stat ours, theirs;

	/* A command on one of the lab's hosts is there already. */
	if (!path || (stat("/proc/self/ns/user", &ours) == 0 && stat(path, &theirs) == 0 &&
		      ours.st_ino == theirs.st_ino))
		return true;
	return join(host, "user", CLONE_NEWUSER, err) && capabilities_keep(err);
}

/* sysfs lists the interfaces of whoever mounted it. Runtimes read their limits from the cgroups. */
static void mount_sysfs(const char *source)
{
	int cgroups = open("/sys/fs/cgroup", O_PATH | O_CLOEXEC);
	unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC;
	struct statvfs machine;
	char covered[32];

	if (statvfs("/sys", &machine) == 0 && machine.f_flag & ST_RDONLY)
		flags |= MS_RDONLY;
	snprintf(covered, sizeof(covered), "/proc/self/fd/%d", cgroups);
	if (mount(source, "/sys", "sysfs", flags, NULL) == 0 && cgroups >= 0)
		mount(covered, "/sys/fs/cgroup", NULL, MS_BIND | MS_REC, NULL);
	if (cgroups >= 0)
		close(cgroups);
}

/* Many containers forbid mounts. The host's network is the same without them. */
static void mount_views(json_t *lab, const char *job)
{
	char names[PATH_MAX], marks[2 * sizeof(struct lab_mark)];
	struct error ignored;

	if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0)
		return;
	snprintf(marks, sizeof(marks), "%s%s%s",
		 lab_mark(LAB_ID_VARIABLE, rpc_text(lab, "id")).text, job ? "," : "",
		 job ? lab_mark(LAB_JOB_VARIABLE, job).text : "");
	mount_sysfs(marks);
	if (lab_folder_file(rpc_text(lab, "directory"), LAB_NAMES_FILE, names, &ignored))
		mount(names, "/etc/hosts", NULL, MS_BIND, NULL);
}

bool lab_variable_set(const char *name, const char *value, struct error *err)
{
	return (value ? setenv(name, value, 1) : unsetenv(name)) == 0 ||
	       error_set(err, "setting %s: %m", name);
}

bool lab_variable_set_number(const char *name, long value, struct error *err)
{
	char text[24];

	snprintf(text, sizeof(text), "%ld", value);
	return lab_variable_set(name, text, err);
}

static bool variables_set(json_t *lab, json_t *host, struct error *err)
{
	return lab_variable_set("SUMWIRE_LAB", rpc_text(lab, "name"), err) &&
	       lab_variable_set(LAB_ID_VARIABLE, rpc_text(lab, "id"), err) &&
	       lab_variable_set("SUMWIRE_HOST", rpc_text(host, "name"), err) &&
	       lab_variable_set("SUMWIRE_ADDRESS", rpc_text(host, "address"), err) &&
	       lab_variable_set("SUMWIRE_VHOST", rpc_text(host, "vhost"), err) &&
	       lab_variable_set("SUMWIRE_IFACE", rpc_text(host, "iface"), err) &&
	       lab_variable_set_number("SUMWIRE_MTU", rpc_integer(host, "mtu"), err);
}

bool lab_enter(json_t *lab, json_t *host, const char *job, struct error *err)
{
	/* First, since /proc/self/exe is a path in the mount namespace that we leave. */
	if (!lab_programs_expose(err))
		return false;
	if (lab_is_isolated(lab)) {
		if (!join_user(host, err) || !join(host, "net", CLONE_NEWNET, err) ||
		    !join(host, "uts", CLONE_NEWUTS, err))
			return false;
		mount_views(lab, job);
	}
	/* `lab down` may have looked for the lab's commands before we had their mark. */
	if (!lab_lock_holder(rpc_text(lab, "directory")))
		return error_set(err, "lab \"%s\" has ended", rpc_text(lab, "name"));
	return variables_set(lab, host, err) &&
	       (!job || lab_variable_set(LAB_JOB_VARIABLE, job, err));
}

void lab_execute(char *const command[], struct error *err)
{
	execvp(command[0], command);
	if (errno == ENOENT && !strchr(command[0], '/'))
		error_format(err, "%.200s: command not found", command[0]);
	else
		error_format(err, "cannot run %.200s: %m", command[0]);
}

char *lab_words_join(char *const words[], struct error *err)
{
	char *line;
	size_t length;

	if (argz_create(words, &line, &length) != 0) {
		error_format(err, "out of memory");
		return NULL;
	}
	argz_stringify(line, length, ' ');
	return line;
}
