#include "control/cli/top/reader.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "control/monitor/snapshot.h"
#include "control/rpc/client.h"

struct reader {
	char socket[PATH_MAX];
	int done;
	bool is_reading;
	pthread_t thread;
	json_t *snapshot;
	struct error err;
};

static json_t *call_daemon(void *socket, const char *method, json_t *params, struct error *err)
{
	return rpc_call(socket, method, params, RPC_TIMEOUT_NS, err);
}

/* A daemon of the fabric that is lost halfway fails one reading, and is left out of the next. */
static void *take_snapshot(void *context)
{
	struct reader *reader = context;
	const struct snapshot_source source = {call_daemon, reader->socket};
	uint64_t began_ns = clock_now_ns();

	reader->snapshot = snapshot_take(&source, &reader->err);
	if (!reader->snapshot && clock_now_ns() - began_ns < RPC_TIMEOUT_NS)
		reader->snapshot = snapshot_take(&source, &reader->err);
	eventfd_write(reader->done, 1);
	return NULL;
}

struct reader *reader_create(const char *socket, struct error *err)
{
	struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader || (reader->done = eventfd(0, EFD_CLOEXEC)) < 0) {
		error_format(err, "cannot read from the daemon: %m");
		free(reader);
		return NULL;
	}
	snprintf(reader->socket, sizeof(reader->socket), "%s", socket);
	return reader;
}

void reader_destroy(struct reader *reader)
{
	static struct reader *volatile abandoned; /* in use, and so no leak */

	if (reader->is_reading) {
		abandoned = reader;
		pthread_detach(abandoned->thread);
		return;
	}
	close(reader->done);
	free(reader);
}

bool reader_start(struct reader *reader, struct error *err)
{
	errno = pthread_create(&reader->thread, NULL, take_snapshot, reader);
	reader->is_reading = errno == 0;
	return reader->is_reading || error_set(err, "cannot start a thread: %m");
}

int reader_fd(const struct reader *reader)
{
	return reader->done;
}

json_t *reader_finish(struct reader *reader, struct error *err)
{
	pthread_join(reader->thread, NULL);
	eventfd_read(reader->done, &(eventfd_t){0});
	reader->is_reading = false;
	if (!reader->snapshot)
		*err = reader->err;
	return reader->snapshot;
}
