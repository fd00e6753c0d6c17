/*
 * Ending processes that are not our children. Each is signalled through a pidfd that was opened
 * before the process was identified, so a pid that is reused is never hit. No state; any thread.
 */
#pragma once

#include "base/error.h"

/* What a process is given to tidy up between SIGTERM and SIGKILL. */
#define LAB_TERM_GRACE_S 2

/* A NAME=ID that a command and its descendants carry, and nothing else does. */
struct lab_mark {
	char text[48];
};

#define LAB_ID_VARIABLE "SUMWIRE_LAB_ID"
#define LAB_JOB_VARIABLE "SUMWIRE_JOB"

struct lab_mark lab_mark(const char *variable, const char *id);

/* Ends every other process that has the mark in its environment or as the source of a mount. */
bool lab_processes_end(struct lab_mark mark, struct error *err);

/* Ends the holder of the lab's lock, if there is one, also if it is stopped or stuck. */
bool lab_daemon_end(const char *directory, struct error *err);

/* "exited with status 1" or "was killed by SIGSEGV", from a status of waitpid. */
struct lab_end_text {
	char text[48];
};

struct lab_end_text lab_end_text(int wait_status);
