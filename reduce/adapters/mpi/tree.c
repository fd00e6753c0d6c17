#include "reduce/adapters/mpi/tree.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/rng.h"
#include "reduce/adapters/mpi/descriptors.h"

/*
 * An attribute only tells when a communicator ends. It cannot hold the tree: MPICH crashes if one
 * is read from a delete callback, and Open MPI may delete it before the program's.
 */
static struct {
	pthread_mutex_t lock;
	void *by_comm;
	TAILQ_HEAD(, comm_tree) by_age;
	int keyval;
	char job[sizeof(((struct agreement *)NULL)->job)];
} trees = {.lock = PTHREAD_MUTEX_INITIALIZER, .by_age = TAILQ_HEAD_INITIALIZER(trees.by_age)};

/* The trees of the communicators that this thread is freeing, innermost first. */
static _Thread_local const struct freeing {
	struct comm_tree *tree;
	const struct freeing *outer;
} * freeing;

static int compare(const void *left, const void *right)
{
	const struct comm_tree *a = left, *b = right;

	return HANDLE_ORDER(a->comm, b->comm);
}

static void list(struct comm_tree *tree, MPI_Comm comm)
{
	tree->comm = comm;
	pthread_mutex_lock(&trees.lock);
	process_or_abort(tsearch(tree, &trees.by_comm, compare));
	TAILQ_INSERT_TAIL(&trees.by_age, tree, listed);
	pthread_mutex_unlock(&trees.lock);
}

static void unlist(struct comm_tree *tree)
{
	pthread_mutex_lock(&trees.lock);
	tdelete(tree, &trees.by_comm, compare);
	TAILQ_REMOVE(&trees.by_age, tree, listed);
	pthread_mutex_unlock(&trees.lock);
	tree->freed = true;
	tree_release(tree);
}

static struct comm_tree *find(MPI_Comm comm)
{
	struct comm_tree key;

	key.comm = comm;
	pthread_mutex_lock(&trees.lock);
	struct comm_tree **found = tfind(&key, &trees.by_comm, compare);
	struct comm_tree *tree = found ? *found : NULL;
	pthread_mutex_unlock(&trees.lock);
	return tree;
}

struct comm_tree *tree_of(MPI_Comm comm)
{
	for (const struct freeing *at = freeing; at; at = at->outer)
		if (at->tree->comm == comm)
			return at->tree;
	return find(comm);
}

struct comm_tree *tree_hold(struct comm_tree *tree)
{
	tree->references++;
	return tree;
}

static void close_offload(struct sumwire_comm **offload)
{
	if (*offload)
		descriptors_count_trees(-1);
	sumwire_close(*offload);
	*offload = NULL;
}

static void close_persistent(struct comm_tree *tree)
{
	for (unsigned i = 0; i < PERSISTENT_TREES_MAX; i++)
		close_offload(&tree->persistent[i]);
}

static void drop_reservation(struct comm_tree *tree)
{
	if (tree->reservation == RESERVATION_HELD)
		descriptors_unreserve();
	tree->reservation = RESERVATION_NONE;
}

/* NOLINTNEXTLINE(misc-no-recursion): a parent has no parent */
void tree_release(struct comm_tree *tree)
{
	if (--tree->references > 0)
		return;
	if (tree->parent) {
		if (!tree->has_failed)
			tree->parent->persistent_in_use &= ~(UINT64_C(1) << tree->index);
		tree_release(tree->parent);
	} else {
		drop_reservation(tree);
		close_offload(&tree->offload);
		close_persistent(tree);
	}
	free(tree);
}

/* Returns this rank's veto. */
static bool propose_reservation(struct comm_tree *tree)
{
	tree->reservation = descriptors_reserve() ? RESERVATION_HELD : RESERVATION_NONE;
	return tree->reservation == RESERVATION_NONE;
}

static struct comm_tree *create(MPI_Comm comm)
{
	struct comm_tree *tree = process_or_abort(calloc(1, sizeof(*tree)));

	tree->references = 1;
	PMPI_Comm_rank(comm, &tree->rank);
	PMPI_Comm_size(comm, &tree->size);
	return tree;
}

static void set_fallback_cause(struct comm_tree *tree, const char *what, const char *why)
{
	snprintf(tree->agreement.fallback_cause, sizeof(tree->agreement.fallback_cause),
		 "rank %d %s: %.400s", tree->rank, what, why);
}

static struct comm_tree *attach(MPI_Comm comm, uint64_t key)
{
	struct comm_tree *tree = create(comm);

	tree->agreement.id = process_random();
	tree->agreement.strict = process.strict;
	memcpy(tree->agreement.job, trees.job, sizeof(trees.job));
	if (process.fallback_cause[0])
		set_fallback_cause(tree, "cannot reach a switch", process.fallback_cause);
	tree->agreement.vetoes = propose_reservation(tree);
	agreement_reach(&tree->agreement, comm, key);
	if (tree->agreement.vetoes)
		drop_reservation(tree);
	tree->path = tree->agreement.fallback_cause[0] ? PATH_UNREACHABLE : PATH_SWITCH;
	PMPI_Comm_set_attr(comm, trees.keyval, NULL);
	list(tree, comm);
	return tree;
}

void tree_attach(MPI_Comm comm, MPI_Comm parent, int tag)
{
	if (!process.active || comm == MPI_COMM_NULL)
		return;

	const struct comm_tree *known = tree_of(parent);
	uint64_t key = process_random();
	int is_inter;

	if (known) {
		attach(comm, hash_mix(~known->agreement.id) + tag);
		return;
	}
	/* The ranks of another job may lack the adapter. */
	PMPI_Comm_test_inter(comm, &is_inter);
	if (is_inter || !agreement_can_agree(comm))
		return;
	/* Nothing else is shared yet. No rank's program has the communicator before this call. */
	PMPI_Bcast(&key, 1, MPI_UINT64_T, 0, comm);
	attach(comm, key);
}

static struct comm_tree *derive(struct comm_tree *original)
{
	struct comm_tree *tree = create(original->comm);

	tree->agreement = original->agreement;
	tree->agreement.id = hash_mix(original->agreement.id + ++original->copies);
	if (original->path == PATH_UNREACHABLE)
		tree->path = PATH_UNREACHABLE;
	else
		tree->agreement.fallback_cause[0] = '\0';
	return tree;
}

struct comm_tree *tree_duplicate(MPI_Comm parent)
{
	struct comm_tree *original = tree_of(parent);
	struct comm_tree *tree = original ? derive(original) : NULL;

	if (tree)
		tree->reservation = RESERVATION_UNASKED;
	return tree;
}

void tree_reserve_duplicate(MPI_Comm copy)
{
	struct comm_tree *tree = find(copy);

	if (tree && agreement_gather_vetoes(propose_reservation(tree), copy, tree->agreement.id))
		drop_reservation(tree);
}

/* MPI has copied the attribute. */
void tree_attach_duplicate(struct comm_tree *tree, MPI_Comm copy)
{
	if (tree && copy != MPI_COMM_NULL)
		list(tree, copy);
	else
		free(tree);
}

static int on_free(MPI_Comm comm, UNUSED int key, UNUSED void *value, UNUSED void *state)
{
	struct comm_tree *tree = find(comm);

	if (tree)
		unlist(tree);
	return MPI_SUCCESS;
}

int tree_free_comm(MPI_Comm *comm, int (*destructor)(MPI_Comm *comm))
{
	struct freeing this = {comm ? tree_of(*comm) : NULL, freeing};

	if (!this.tree)
		return destructor(comm);
	tree_hold(this.tree);
	freeing = &this;
	int result = destructor(comm);
	freeing = this.outer;
	tree_release(this.tree);
	return result;
}

/* Once in a process, since a program may make communicators by the thousand. */
static void say_once(atomic_bool *said, const struct comm_tree *tree, const char *what,
		     const char *why)
{
	if (tree->rank == 0 && !tree->agreement.strict && !atomic_exchange(said, true))
		process_say_fallback(what, why);
}

static void open_offload(struct comm_tree *tree)
{
	struct sumwire_options options = process.options;
	char name[32];

	snprintf(name, sizeof(name), "mpi-%016" PRIx64, tree->agreement.id);
	options.job = tree->agreement.job;
	if (sumwire_open_start(&tree->offload, name, tree->rank, tree->size, &options) ==
	    SUMWIRE_OK)
		descriptors_count_trees(1);
	else
		set_fallback_cause(tree, "cannot attach", sumwire_last_error());
}

/* All ranks do this together. */
static void fall_back(struct comm_tree *tree)
{
	static atomic_bool said;

	close_offload(&tree->offload);
	tree->path = PATH_UNATTACHED;
	say_once(&said, tree,
		 tree->parent ? "a persistent request falls back to MPI"
			      : "a communicator falls back to MPI",
		 tree->agreement.fallback_cause);
}

void tree_join(struct comm_tree *tree, bool blocking)
{
	if (tree->offload || tree->agreement.fallback_cause[0])
		return;
	if (!blocking && tree->reservation == RESERVATION_NONE) {
		snprintf(tree->agreement.fallback_cause, sizeof(tree->agreement.fallback_cause),
			 "the communicator's first call is non-blocking, and a rank had no "
			 "descriptors to keep for it; free some communicators, or raise `ulimit "
			 "-n`");
		fall_back(tree);
		return;
	}
	if (!blocking || tree->reservation == RESERVATION_HELD || descriptors_can_open())
		open_offload(tree);
	else
		set_fallback_cause(
			tree, "cannot attach",
			"its communicators hold half of its descriptors; free some, or raise "
			"`ulimit -n`");
	drop_reservation(tree);
	if (!blocking)
		return;
	agreement_reach(&tree->agreement, tree->comm, tree->agreement.id);
	if (tree->agreement.fallback_cause[0])
		fall_back(tree);
}

struct comm_tree *tree_join_persistent(struct comm_tree *parent)
{
	static atomic_bool said;
	struct comm_tree *tree = derive(parent);

	tree->comm = parent->comm;
	if (tree->path != PATH_SWITCH)
		return tree;

	/* MPI_Request_free is local, so a tree that is free here may not be so on another rank. */
	uint64_t in_use =
		agreement_gather_vetoes(parent->persistent_in_use, tree->comm, tree->agreement.id);

	if (in_use == UINT64_MAX) {
		tree->path = PATH_PERSISTENT;
		snprintf(tree->agreement.fallback_cause, sizeof(tree->agreement.fallback_cause),
			 "the communicator has %d persistent requests; free some, or use "
			 "non-blocking calls",
			 PERSISTENT_TREES_MAX);
		say_once(&said, tree, "a persistent request falls back to MPI",
			 tree->agreement.fallback_cause);
		return tree;
	}
	tree->parent = tree_hold(parent);
	tree->index = __builtin_ctzll(~in_use);
	parent->persistent_in_use |= UINT64_C(1) << tree->index;
	tree->offload = parent->persistent[tree->index];
	tree_join(tree, true);
	parent->persistent[tree->index] = tree->offload;
	return tree;
}

void tree_abort(struct comm_tree *tree, const char *cause)
{
	tree->has_failed = true;
	sumwire_abort(tree->offload, cause);
}

enum path tree_path_taken(const struct comm_tree *tree)
{
	static atomic_bool said;
	struct sumwire_stats stats;

	sumwire_get_stats(tree->offload, &stats, sizeof(stats));
	if (stats.fallback)
		say_once(&said, tree, "a communicator falls back to the hosts", stats.fallback);
	if (strcmp(stats.algorithm, "switch") == 0)
		return PATH_SWITCH;
	if (strcmp(stats.algorithm, "direct") == 0)
		return PATH_DIRECT;
	return strcmp(stats.algorithm, "ring") == 0 ? PATH_RING : PATH_HOSTS;
}

void trees_start(void)
{
	static atomic_bool said;
	const char *given = getenv("SUMWIRE_JOB");

	/* Trees have random names, so an id that an earlier run has used does no harm. */
	if (given && *given)
		snprintf(trees.job, sizeof(trees.job), "%s", given);
	else
		snprintf(trees.job, sizeof(trees.job), "%016" PRIx64, process_random());
	PMPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_free, &trees.keyval, NULL);

	const struct comm_tree *world = attach(MPI_COMM_WORLD, 0);
	memcpy(trees.job, world->agreement.job, sizeof(trees.job));
	if (world->path == PATH_UNREACHABLE)
		say_once(&said, world, "falling back to MPI", world->agreement.fallback_cause);
	attach(MPI_COMM_SELF, 0);
}

void trees_finish(void)
{
	/* A closing rank waits for the others, so all come together and go in the same order. */
	PMPI_Barrier(process.world);
	while (!TAILQ_EMPTY(&trees.by_age)) {
		/* A persistent request that the program has not freed still holds the tree. */
		close_persistent(TAILQ_FIRST(&trees.by_age));
		unlist(TAILQ_FIRST(&trees.by_age));
	}
	PMPI_Comm_free_keyval(&trees.keyval);
}
