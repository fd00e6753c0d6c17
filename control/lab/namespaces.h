/*
 * The namespaces and taps of a lab's hosts, as much of them as the system allows. Only descriptors
 * hold them, so they have no name on the machine and end with their last user. Create them while
 * the process has one thread.
 */
#pragma once

#include "control/lab/size.h"

/* Descriptors, or -1 for what the lab does not have. */
struct lab_namespaces {
	int user;
	struct {
		int net, uts, tap;
		int tap_copy;    /* a dup of `tap`, so that the slow last close is ours */
	} hosts[LAB_HOSTS_MAX];  /* by rank */
	struct error limitation; /* the cause and the remedy; empty if the hosts have taps */
};

/* The caller stays in its network namespace, but joins the user namespace if one was needed. */
bool lab_namespaces_create(struct lab_namespaces *namespaces, const struct topology *topology,
			   struct error *err);
/* Gives each tap what `after` has for it, where that differs from `before`. It tries them all. */
bool lab_namespaces_update(const struct lab_namespaces *namespaces, const struct topology *before,
			   const struct topology *after, struct error *err);
void lab_namespaces_close(struct lab_namespaces *namespaces);
