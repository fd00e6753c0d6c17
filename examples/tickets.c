/*
 * Each rank draws a ticket from a counter in rank 0's memory, and stores its own number at that
 * place in every rank's list. Build with:
 *
 *     cc tickets.c $(pkg-config --cflags --libs sumwire) -o tickets
 */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sumwire.h>

static struct shared {
	uint64_t counter;
	int list[SUMWIRE_RANKS_MAX];
} shared;

static enum sumwire_result enlist(struct sumwire_comm *comm, int rank)
{
	struct sumwire_window *window;
	uint64_t one = 1, ticket;
	enum sumwire_result result = sumwire_window_create(comm, &shared, sizeof(shared), &window);

	if (result == SUMWIRE_OK)
		result = sumwire_fetch_op(window, &one, &ticket, SUMWIRE_U64, SUMWIRE_SUM, 0,
					  offsetof(struct shared, counter));
	if (result == SUMWIRE_OK)
		result = sumwire_multistore(window, &rank, sizeof(rank),
					    offsetof(struct shared, list) + ticket * sizeof(rank));
	/* This completes every rank's operations. */
	return result == SUMWIRE_OK ? sumwire_window_free(window) : result;
}

int main(void)
{
	const char *rank_text = getenv("RANK"), *size_text = getenv("WORLD_SIZE");
	struct sumwire_comm *comm;

	if (!rank_text || !size_text) {
		fprintf(stderr, "start me with: sumwire lab run -- ./tickets\n");
		return 2;
	}
	int rank = (int)strtol(rank_text, NULL, 10), size = (int)strtol(size_text, NULL, 10);
	enum sumwire_result result = sumwire_open(&comm, "tickets", rank, size, NULL);

	if (result == SUMWIRE_OK)
		result = enlist(comm, rank);
	for (int i = 0; result == SUMWIRE_OK && i < size; i++)
		printf("%d%c", shared.list[i], i + 1 < size ? ' ' : '\n');
	if (result != SUMWIRE_OK)
		fprintf(stderr, "%s\n", sumwire_last_error());
	sumwire_close(comm);
	return result != SUMWIRE_OK;
}
