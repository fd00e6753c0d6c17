#include "reduce/adapters/mpi/tree.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Odd, so that multiplying by it loses nothing: 2^64 over the golden ratio. */
#define SCATTER UINT64_C(0x9e3779b97f4a7c15)

_Thread_local bool tree_duplicating;

static int keyval = MPI_KEYVAL_INVALID;
static char job[sizeof(((struct terms *)NULL)->job)];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, tree) trees = TAILQ_HEAD_INITIALIZER(trees);

/* A rank that went on without its record would leave the others waiting. */
static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory) {
		fputs("sumwire: out of memory\n", stderr);
		abort();
	}
	return memory;
}

static struct sumwire_stats stats_of(const struct channel *channel)
{
	struct sumwire_stats stats;

	sumwire_get_stats(channel->comm, &stats, sizeof(stats));
	return stats;
}

/* Once in a process, since a program may make communicators by the thousand. */
static void say_once(atomic_bool *said, const char *what, const char *why)
{
	if (!atomic_exchange(said, true))
		fprintf(stderr, "sumwire: %s (SUMWIRE_STRICT=1 forbids that): %s\n", what, why);
}

enum path channel_path(struct channel *channel)
{
	static atomic_bool said;
	struct sumwire_stats stats = stats_of(channel);

	if (stats.fallback && channel->rank == 0)
		say_once(&said,
			 "MPI_Iallreduce falls back to the hosts' ring, until a blocking call can "
			 "hand the communicator to MPI",
			 stats.fallback);
	return strcmp(stats.algorithm, "ring") == 0 ? PATH_RING : PATH_SWITCH;
}

void channel_release(struct channel *channel)
{
	if (!channel || --channel->users > 0)
		return;
	sumwire_close(channel->comm);
	free(channel);
}

static bool channel_open(struct tree *tree, MPI_Comm comm)
{
	struct sumwire_options options = process.options;
	struct sumwire_comm *opened;
	char name[32];

	snprintf(name, sizeof(name), "mpi-%016" PRIx64, tree->terms.id);
	options.job = tree->terms.job;
	if (sumwire_open_start(&opened, name, tree->rank, tree->size, &options) != SUMWIRE_OK)
		return false;
	tree->channel = allocate(sizeof(*tree->channel));
	*tree->channel =
		(struct channel){.comm = opened, .owner = comm, .rank = tree->rank, .users = 1};
	return true;
}

static void tree_leave(struct tree *tree)
{
	if (tree->channel)
		tree->channel->owner = MPI_COMM_WORLD;
	channel_release(tree->channel);
	tree->channel = NULL;
}

/* All take the terms of the lowest rank that has a trouble, or else of rank 0. */
static bool agree(struct tree *tree, MPI_Comm comm, const char *what, const char *trouble)
{
	int votes[] = {trouble && *trouble ? tree->rank : tree->size, !process.strict};

	if (votes[0] < tree->size)
		snprintf(tree->terms.trouble, sizeof(tree->terms.trouble), "rank %d %s: %.400s",
			 tree->rank, what, trouble);
	PMPI_Allreduce(MPI_IN_PLACE, votes, ARRAY_SIZE(votes), MPI_INT, MPI_MIN, comm);
	PMPI_Bcast(&tree->terms, sizeof(tree->terms), MPI_BYTE, votes[0] % tree->size, comm);
	tree->terms.strict = !votes[1];
	return votes[0] == tree->size;
}

/* Why this rank has no tree in the switch, or NULL. */
static const char *join(struct channel *channel)
{
	if (sumwire_barrier(channel->comm) != SUMWIRE_OK)
		return sumwire_last_error();
	return stats_of(channel).fallback;
}

/* The first vote keeps ranks from waiting in the switch for one that cannot come. */
static void vote(struct tree *tree, MPI_Comm comm)
{
	static atomic_bool said;
	bool opened = tree->channel || channel_open(tree, comm);

	tree->voted = true;
	if (agree(tree, comm, "cannot attach", opened ? NULL : sumwire_last_error()) && opened &&
	    agree(tree, comm, "got no tree", join(tree->channel))) {
		tree->path = channel_path(tree->channel);
		return;
	}
	tree->path = PATH_NO_TREE;
	tree_leave(tree);
	if (tree->rank == 0 && !tree->terms.strict)
		say_once(&said, "a communicator falls back to MPI", tree->terms.trouble);
}

bool tree_prepare(struct tree *tree, MPI_Comm comm, bool blocking)
{
	if (tree->voted || tree->path != PATH_SWITCH)
		return true;
	if (!blocking)
		return tree->channel || channel_open(tree, comm);
	vote(tree, comm);
	return true;
}

static struct tree *tree_create(MPI_Comm comm)
{
	struct tree *tree = allocate(sizeof(*tree));

	PMPI_Comm_rank(comm, &tree->rank);
	PMPI_Comm_size(comm, &tree->size);
	pthread_mutex_lock(&lock);
	TAILQ_INSERT_TAIL(&trees, tree, listed);
	pthread_mutex_unlock(&lock);
	return tree;
}

void tree_attach(MPI_Comm comm)
{
	int is_inter;

	if (!process.active || comm == MPI_COMM_NULL ||
	    PMPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter)
		return;
	struct tree *tree = tree_create(comm);
	tree->terms.id = process_random();
	snprintf(tree->terms.job, sizeof(tree->terms.job), "%s", job);
	if (!agree(tree, comm, "cannot reach a switch", process.trouble))
		tree->path = PATH_UNREACHABLE;
	PMPI_Comm_set_attr(comm, keyval, tree);
}

struct tree *tree_of(MPI_Comm comm)
{
	struct tree *tree;
	int found = false;

	if (process.active && comm != MPI_COMM_NULL)
		PMPI_Comm_get_attr(comm, keyval, &tree, &found);
	return found ? tree : NULL;
}

/* All ranks duplicate a communicator in the same order, so even MPI_Comm_idup needs no message. */
static int on_duplicate(MPI_Comm comm, UNUSED int key, UNUSED void *state, void *value,
			void *copy_value, int *copied)
{
	*copied = tree_duplicating;
	if (!tree_duplicating)
		return MPI_SUCCESS;

	struct tree *parent = value, *tree = tree_create(comm);
	uint64_t mixed = (parent->terms.id + ++parent->copies) * SCATTER;

	tree->terms = parent->terms;
	tree->terms.id = mixed ^ mixed >> 32;
	if (parent->path == PATH_UNREACHABLE)
		tree->path = PATH_UNREACHABLE;
	else
		tree->terms.trouble[0] = '\0';
	*(struct tree **)copy_value = tree;
	return MPI_SUCCESS;
}

static int on_free(UNUSED MPI_Comm comm, UNUSED int key, void *value, UNUSED void *state)
{
	struct tree *tree = value;

	pthread_mutex_lock(&lock);
	TAILQ_REMOVE(&trees, tree, listed);
	pthread_mutex_unlock(&lock);
	tree_leave(tree);
	free(tree);
	return MPI_SUCCESS;
}

void trees_start(void)
{
	static atomic_bool said;
	const char *given = getenv("SUMWIRE_JOB");

	/* Trees have random names, so an id that an earlier run has used does no harm. */
	if (given && *given)
		snprintf(job, sizeof(job), "%s", given);
	else
		snprintf(job, sizeof(job), "%016" PRIx64, process_random());
	PMPI_Comm_create_keyval(on_duplicate, on_free, &keyval, NULL);
	tree_attach(MPI_COMM_WORLD);

	const struct tree *world = tree_of(MPI_COMM_WORLD);
	snprintf(job, sizeof(job), "%s", world->terms.job);
	if (world->path == PATH_UNREACHABLE && world->rank == 0 && !world->terms.strict)
		say_once(&said, "falling back to MPI", world->terms.trouble);
	tree_attach(MPI_COMM_SELF);
}

void trees_finish(void)
{
	struct tree *tree;

	/* A closing rank waits for the others, so all come together and go in the same order. */
	PMPI_Barrier(MPI_COMM_WORLD);
	TAILQ_FOREACH(tree, &trees, listed)
		tree_leave(tree);
	PMPI_Comm_delete_attr(MPI_COMM_SELF, keyval);
	PMPI_Comm_delete_attr(MPI_COMM_WORLD, keyval);
}
