/*
 * Runs one copy of a command on each of a lab's hosts, as children of the caller that write
 * straight to its output. Everything in the struct is borrowed. The process must have one thread.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "control/lab/directory.h"

struct lab_job {
	json_t *lab;   /* the result of lab.show */
	json_t *hosts; /* some of its hosts, by rank */
	const char *id;
	uint16_t port;
	char *const *command;
	uint64_t grace_ns; /* for the others to end by themselves once a copy has failed */
	/*
	 * Unless NULL, the command is a launcher. It runs on the first host alone and starts the
	 * ranks itself. However it ends, they are ended too, and this folder is removed.
	 */
	const struct lab_folder *launcher_files;
	int exit_status; /* a result: that of the first copy that failed, as a shell gives it */
};

/*
 * True if every copy succeeded; what they left in the background then runs on. Otherwise nothing
 * of the job remains. A signal that ends the job then ends the caller too.
 */
bool lab_job_run(struct lab_job *job, struct error *err);
