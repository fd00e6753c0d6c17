/*
 * libsumwire: collectives that a Sumwire switch computes, messages and remote memory. Build with
 * `pkg-config sumwire`.
 *
 * Every rank opens a communicator under one name, and all then make the same collectives in the
 * same order. Any thread may call any function, except that nothing may overlap or follow
 * sumwire_close on the same communicator.
 *
 * SUMWIRE_ERROR_INVALID means that the call did nothing. Any other error of a call is final:
 * the communicator's later calls give it again, and what remains is to close it.
 *
 * The switch is reached through the vhost-user socket $SUMWIRE_VHOST if that is set, else by UDP on
 * the interface $SUMWIRE_IFACE. `sumwire lab run` sets both.
 */
#ifndef SUMWIRE_H
#define SUMWIRE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define SUMWIRE_RANKS_MAX 4096
#define SUMWIRE_LANES_MAX 1024
#define SUMWIRE_COUNT_MAX (UINT64_C(1) << 56)       /* elements in one collective */
#define SUMWIRE_BYTES_MAX ((UINT64_C(1) << 56) - 1) /* in a message or a window */
#define SUMWIRE_ANY_SOURCE (-1)
#define SUMWIRE_ANY_TAG INT64_MIN

struct sumwire_comm;
struct sumwire_request;
struct sumwire_window;

enum sumwire_result {
	SUMWIRE_OK,
	SUMWIRE_IN_PROGRESS,    /* from sumwire_test and sumwire_cancel */
	SUMWIRE_ERROR_INVALID,  /* a bad argument or environment variable */
	SUMWIRE_ERROR_SYSTEM,   /* the switch is unreachable or gone, or a resource ran out */
	SUMWIRE_ERROR_TIMEOUT,  /* a rank or the switch kept silent */
	SUMWIRE_ERROR_MISMATCH, /* ranks disagree on the size, or on a call */
	/* the switch has no room, the name is taken, or the tree is deleted */
	SUMWIRE_ERROR_REFUSED,
	SUMWIRE_ERROR_PEER,    /* another rank died, gave up or closed early */
	SUMWIRE_ERROR_ABORTED, /* this rank called sumwire_abort */
};

enum sumwire_type {
	SUMWIRE_F32,
	SUMWIRE_BF16,
	SUMWIRE_E4M3, /* OCP FP8, with no infinity */
	SUMWIRE_E5M2,
	SUMWIRE_F16,
	SUMWIRE_F64,
	SUMWIRE_I32,
	SUMWIRE_I64,
	SUMWIRE_I8,
	SUMWIRE_U8,
	SUMWIRE_U32,
	SUMWIRE_U64,
	SUMWIRE_I16,
	SUMWIRE_U16,
};

enum sumwire_op {
	SUMWIRE_SUM,
	SUMWIRE_MIN,
	SUMWIRE_MAX,
	SUMWIRE_AVG,
	SUMWIRE_PROD,
	/* For integers alone. The logical ones give 0 or 1. */
	SUMWIRE_BAND,
	SUMWIRE_BOR,
	SUMWIRE_BXOR,
	SUMWIRE_LAND,
	SUMWIRE_LOR,
	SUMWIRE_LXOR,
};

/* Who computes. All-to-all goes from host to host in any case. */
enum sumwire_algorithm {
	/*
	 * $SUMWIRE_ALGO if set. Else the switch, or whenever no tree can be placed the direct
	 * algorithm, which rank 0 says once on stderr and SUMWIRE_STRICT=1 forbids.
	 */
	SUMWIRE_ALGO_DEFAULT,
	SUMWIRE_ALGO_SWITCH, /* or fail */
	SUMWIRE_ALGO_RING,   /* the hosts; it rounds at every hop, so its bits differ */
	SUMWIRE_ALGO_DIRECT, /* the hosts, with the bits of the switch */
	/* The others compute on the hosts too, and round on the way as the ring does. */
	SUMWIRE_ALGO_HOSTS,        /* for each call, the fastest for its size and the fabric */
	SUMWIRE_ALGO_HALVING,      /* recursive halving and doubling */
	SUMWIRE_ALGO_TREE,         /* a double binary tree */
	SUMWIRE_ALGO_HIERARCHICAL, /* within each node, then along each rail */
};

/* Start from SUMWIRE_OPTIONS_INIT. Zero means the default, in fields that are added later too. */
struct sumwire_options {
	size_t struct_size;
	/* The same text on all ranks, and a new one in every run. Default: $SUMWIRE_JOB. */
	const char *job;
	/* How long opening may take, and how long a collective may stand still. Default: 30 s. */
	uint64_t timeout_ms;
	/* Chunks in flight, each with room reserved in the switch. Default: the switch's choice. */
	uint32_t lanes;
	/* If not zero, an FP8 sum that overflows gives NaN or infinity, not the largest number. */
	uint32_t no_saturate;
	/* An enum sumwire_algorithm. If one rank names one of the hosts', all must. */
	uint64_t algorithm;
	/*
	 * A longer time than timeout_ms, which replaces it for as long as the switch answers. So
	 * ranks may be very late, and a lost switch is still noticed soon.
	 */
	uint64_t patience_ms;
	/*
	 * Called each millisecond by a thread that waits in the library, so that another library
	 * can make progress meanwhile. It must not use this communicator.
	 */
	void (*while_waiting)(void *context);
	void *context;
};

/* clang-format off */
#define SUMWIRE_OPTIONS_INIT {sizeof(struct sumwire_options), NULL, 0, 0, 0, 0, 0, NULL, NULL}
/* clang-format on */

/* Counts run from opening. Bytes are of all frames, with their Ethernet, IP and UDP headers. */
struct sumwire_stats {
	const char *transport; /* "vhost" or "udp" */
	uint64_t tx_frames, tx_bytes;
	uint64_t rx_frames, rx_bytes;
	uint64_t chunks;
	uint64_t retransmissions;
	uint32_t lanes, mtu;   /* of the tree */
	uint64_t rx_capacity;  /* about how many full frames can wait for this rank without loss */
	const char *algorithm; /* the one that runs: "switch", "direct", "ring", "hosts"... */
	/*
	 * From host to host: data packets, repeats among them, waits that ran out, and packets of
	 * this rank that a switch cut to a header.
	 */
	uint64_t peer_packets, peer_retransmissions, peer_timeouts, peer_trimmed;
	const char *fallback; /* why direct runs, if it was not asked for; else NULL */
	/* FP8 elements of this rank's results that overflowed, and were given the largest number.
	 */
	uint64_t saturated;
	const char *last_algorithm; /* of the latest call: under "hosts", the one that was picked */
};

/*
 * Joins the tree `name` as one of `size` ranks, and returns when all have joined. A name is 1 to 63
 * letters, digits, '_', '.' or '-'. `options` may be NULL. On failure *comm is NULL.
 */
enum sumwire_result sumwire_open(struct sumwire_comm **comm, const char *name, int rank, int size,
				 const struct sumwire_options *options);

/*
 * The same without waiting for the other ranks. Calls may be made at once: they run when all have
 * joined, or fail with the reason why not. It prints nothing; see `fallback` in the statistics.
 */
enum sumwire_result sumwire_open_start(struct sumwire_comm **comm, const char *name, int rank,
				       int size, const struct sumwire_options *options);

/*
 * Finishes the calls that were started, waits a few seconds at most for the other ranks to close,
 * and frees the communicator with its requests. NULL is allowed.
 */
void sumwire_close(struct sumwire_comm *comm);

/*
 * Fails this rank's calls, also those that other threads wait in. The other ranks get
 * SUMWIRE_ERROR_PEER with this rank's number and `cause`. The communicator must still be closed.
 */
void sumwire_abort(struct sumwire_comm *comm, const char *cause);

/* Replaces patience_ms if the options had one, and else timeout_ms, also for calls under way. */
enum sumwire_result sumwire_set_timeout(struct sumwire_comm *comm, uint64_t timeout_ms);

/*
 * Reduces `count` elements of every rank's `input` into every rank's `output`; all get the same
 * bits. The two are the same pointer or do not overlap, and need no alignment. After an error the
 * output is undefined.
 */
enum sumwire_result sumwire_allreduce(struct sumwire_comm *comm, const void *input, void *output,
				      uint64_t count, enum sumwire_type type, enum sumwire_op op);

/* The same, but only `root` gets the result, and the other ranks' `output` may be NULL. */
enum sumwire_result sumwire_reduce(struct sumwire_comm *comm, const void *input, void *output,
				   uint64_t count, enum sumwire_type type, enum sumwire_op op,
				   int root);

/* Copies the root's `input` to every rank's `output`. The other ranks' `input` may be NULL. */
enum sumwire_result sumwire_broadcast(struct sumwire_comm *comm, const void *input, void *output,
				      uint64_t count, enum sumwire_type type, int root);

/*
 * Reduces size * `count` elements, and gives rank r the `count` from r * `count` on. In place,
 * `output` points at that part of `input`.
 */
enum sumwire_result sumwire_reduce_scatter(struct sumwire_comm *comm, const void *input,
					   void *output, uint64_t count, enum sumwire_type type,
					   enum sumwire_op op);

/*
 * Puts the `count` elements of rank r at r * `count` in every rank's `output`. In place, `input`
 * points at that part of `output`.
 */
enum sumwire_result sumwire_allgather(struct sumwire_comm *comm, const void *input, void *output,
				      uint64_t count, enum sumwire_type type);

/*
 * Both buffers hold size parts of `count` elements, and do not overlap. Part r of the input goes to
 * rank r, and part r of the output comes from it.
 */
enum sumwire_result sumwire_alltoall(struct sumwire_comm *comm, const void *input, void *output,
				     uint64_t count, enum sumwire_type type);

/*
 * The same with parts of any length, 0 too, and at any place. Each array has one entry for each
 * rank, in elements, and is not used after the call returns. Rank a's send_counts[b] must equal
 * rank b's receive_counts[a].
 */
enum sumwire_result sumwire_alltoallv(struct sumwire_comm *comm, const void *input,
				      const uint64_t *send_counts, const uint64_t *send_offsets,
				      void *output, const uint64_t *receive_counts,
				      const uint64_t *receive_offsets, enum sumwire_type type);

/* Returns when every rank has called it. */
enum sumwire_result sumwire_barrier(struct sumwire_comm *comm);

/*
 * The same calls, returning at once. They proceed in the background and finish in the order in
 * which they started. The buffers are the library's until the request is collected by sumwire_test
 * or sumwire_wait. On failure *request is NULL.
 */
enum sumwire_result sumwire_allreduce_start(struct sumwire_comm *comm, const void *input,
					    void *output, uint64_t count, enum sumwire_type type,
					    enum sumwire_op op, struct sumwire_request **request);
enum sumwire_result sumwire_reduce_start(struct sumwire_comm *comm, const void *input, void *output,
					 uint64_t count, enum sumwire_type type, enum sumwire_op op,
					 int root, struct sumwire_request **request);
enum sumwire_result sumwire_broadcast_start(struct sumwire_comm *comm, const void *input,
					    void *output, uint64_t count, enum sumwire_type type,
					    int root, struct sumwire_request **request);
enum sumwire_result sumwire_reduce_scatter_start(struct sumwire_comm *comm, const void *input,
						 void *output, uint64_t count,
						 enum sumwire_type type, enum sumwire_op op,
						 struct sumwire_request **request);
enum sumwire_result sumwire_allgather_start(struct sumwire_comm *comm, const void *input,
					    void *output, uint64_t count, enum sumwire_type type,
					    struct sumwire_request **request);
enum sumwire_result sumwire_alltoall_start(struct sumwire_comm *comm, const void *input,
					   void *output, uint64_t count, enum sumwire_type type,
					   struct sumwire_request **request);
enum sumwire_result sumwire_alltoallv_start(struct sumwire_comm *comm, const void *input,
					    const uint64_t *send_counts,
					    const uint64_t *send_offsets, void *output,
					    const uint64_t *receive_counts,
					    const uint64_t *receive_offsets, enum sumwire_type type,
					    struct sumwire_request **request);
enum sumwire_result sumwire_barrier_start(struct sumwire_comm *comm,
					  struct sumwire_request **request);

/*
 * Messages. They are independent of collectives, and their requests finish in any order. A receive
 * takes the oldest message that has its source and its tag, and one rank's messages to another keep
 * their order. SUMWIRE_ANY_TAG matches no negative tag, so those suit a library's own messages.
 *
 * Until a send or a receive is matched, its timeout runs only while a thread waits for it. If the
 * other rank has closed it gives SUMWIRE_ERROR_PEER, which is then not final.
 */
struct sumwire_status {
	int source;
	int64_t tag;
	uint64_t bytes;
};

/* Returns when `data` may be reused. That may take until the other rank receives. */
enum sumwire_result sumwire_send(struct sumwire_comm *comm, const void *data, uint64_t bytes,
				 int to, int64_t tag);
enum sumwire_result sumwire_send_start(struct sumwire_comm *comm, const void *data, uint64_t bytes,
				       int to, int64_t tag, struct sumwire_request **request);

/*
 * A message of more than `capacity` bytes is SUMWIRE_ERROR_MISMATCH. `status` may be NULL, and is
 * written when the receive finishes.
 */
enum sumwire_result sumwire_receive(struct sumwire_comm *comm, void *data, uint64_t capacity,
				    int from, int64_t tag, struct sumwire_status *status);
enum sumwire_result sumwire_receive_start(struct sumwire_comm *comm, void *data, uint64_t capacity,
					  int from, int64_t tag, struct sumwire_status *status,
					  struct sumwire_request **request);

/*
 * Frees a receive that no message has matched, or a wait for a signal that has not come. For any
 * other request it gives SUMWIRE_IN_PROGRESS, and that must still be collected.
 */
enum sumwire_result sumwire_cancel(struct sumwire_request *request);

/*
 * Remote memory. A window is memory that all ranks register together, and is addressed by a rank
 * and an offset in bytes. The target's program takes no part in an operation, and each happens
 * exactly once. Only a fence, a flush or a signal orders any two. An operation that does not lie
 * within the window is SUMWIRE_ERROR_INVALID.
 */

/* A collective. `base` is aligned to 8 bytes. `bytes` may differ between ranks, and may be 0. */
enum sumwire_result sumwire_window_create(struct sumwire_comm *comm, void *base, uint64_t bytes,
					  struct sumwire_window **window);

/*
 * A collective, which completes every rank's operations. After it, whatever its result, the memory
 * is not touched again. NULL is allowed. A window that sumwire_close finds is freed at once, and
 * other ranks' operations on it give SUMWIRE_ERROR_PEER.
 */
enum sumwire_result sumwire_window_free(struct sumwire_window *window);

/* Returns when `data` may be reused, which may be before it has arrived. */
enum sumwire_result sumwire_put(struct sumwire_window *window, const void *data, uint64_t bytes,
				int rank, uint64_t offset);
enum sumwire_result sumwire_put_start(struct sumwire_window *window, const void *data,
				      uint64_t bytes, int rank, uint64_t offset,
				      struct sumwire_request **request);

enum sumwire_result sumwire_get(struct sumwire_window *window, void *data, uint64_t bytes, int rank,
				uint64_t offset);
enum sumwire_result sumwire_get_start(struct sumwire_window *window, void *data, uint64_t bytes,
				      int rank, uint64_t offset, struct sumwire_request **request);

/* A signal is a uint64_t in the window, at a multiple of 8. */
enum sumwire_signal_op {
	SUMWIRE_SIGNAL_SET,
	SUMWIRE_SIGNAL_ADD,
};

/*
 * A put that then changes a signal of that rank. Whoever sees the signal sees all of the data, and
 * this rank's earlier puts and accumulates to that rank. `bytes` may be 0.
 */
enum sumwire_result sumwire_put_signal(struct sumwire_window *window, const void *data,
				       uint64_t bytes, int rank, uint64_t offset,
				       uint64_t signal_offset, enum sumwire_signal_op op,
				       uint64_t value);
enum sumwire_result sumwire_put_signal_start(struct sumwire_window *window, const void *data,
					     uint64_t bytes, int rank, uint64_t offset,
					     uint64_t signal_offset, enum sumwire_signal_op op,
					     uint64_t value, struct sumwire_request **request);

enum sumwire_comparison {
	SUMWIRE_EQ,
	SUMWIRE_NE,
	SUMWIRE_LT,
	SUMWIRE_LE,
	SUMWIRE_GT,
	SUMWIRE_GE,
};

/*
 * Waits until this rank's signal compares so with `value`, as in signal >= value. `seen` gets the
 * signal, and may be NULL. The timeout runs only while a thread waits.
 */
enum sumwire_result sumwire_wait_signal(struct sumwire_window *window, uint64_t signal_offset,
					enum sumwire_comparison comparison, uint64_t value,
					uint64_t *seen);
enum sumwire_result sumwire_wait_signal_start(struct sumwire_window *window, uint64_t signal_offset,
					      enum sumwire_comparison comparison, uint64_t value,
					      uint64_t *seen, struct sumwire_request **request);

/*
 * Atomics, on one element at a multiple of its size. `previous` gets what it held before, and may
 * be NULL. Fetch-and-add is SUMWIRE_SUM; any operator but the average will do. sumwire_compare_swap
 * stores `value` only if the element has the bits of `expected`.
 */
enum sumwire_result sumwire_fetch_op(struct sumwire_window *window, const void *operand,
				     void *previous, enum sumwire_type type, enum sumwire_op op,
				     int rank, uint64_t offset);
enum sumwire_result sumwire_fetch_op_start(struct sumwire_window *window, const void *operand,
					   void *previous, enum sumwire_type type,
					   enum sumwire_op op, int rank, uint64_t offset,
					   struct sumwire_request **request);
enum sumwire_result sumwire_swap(struct sumwire_window *window, const void *value, void *previous,
				 enum sumwire_type type, int rank, uint64_t offset);
enum sumwire_result sumwire_swap_start(struct sumwire_window *window, const void *value,
				       void *previous, enum sumwire_type type, int rank,
				       uint64_t offset, struct sumwire_request **request);
enum sumwire_result sumwire_compare_swap(struct sumwire_window *window, const void *expected,
					 const void *value, void *previous, enum sumwire_type type,
					 int rank, uint64_t offset);
enum sumwire_result sumwire_compare_swap_start(struct sumwire_window *window, const void *expected,
					       const void *value, void *previous,
					       enum sumwire_type type, int rank, uint64_t offset,
					       struct sumwire_request **request);

/*
 * Folds `count` elements into those of the window, each atomically among the library's operations.
 * It returns as a put does. Floats are rounded by each accumulate, in the order of arrival.
 */
enum sumwire_result sumwire_accumulate(struct sumwire_window *window, const void *data,
				       uint64_t count, enum sumwire_type type, enum sumwire_op op,
				       int rank, uint64_t offset);
enum sumwire_result sumwire_accumulate_start(struct sumwire_window *window, const void *data,
					     uint64_t count, enum sumwire_type type,
					     enum sumwire_op op, int rank, uint64_t offset,
					     struct sumwire_request **request);

/* Sends `data` once, for the switches to store in every rank's window. Returns when all have it. */
enum sumwire_result sumwire_multistore(struct sumwire_window *window, const void *data,
				       uint64_t bytes, uint64_t offset);
enum sumwire_result sumwire_multistore_start(struct sumwire_window *window, const void *data,
					     uint64_t bytes, uint64_t offset,
					     struct sumwire_request **request);

/* The switches reduce `count` elements of every rank's window, as they do in an all-reduce. */
enum sumwire_result sumwire_loadreduce(struct sumwire_window *window, void *output, uint64_t count,
				       enum sumwire_type type, enum sumwire_op op, uint64_t offset);
enum sumwire_result sumwire_loadreduce_start(struct sumwire_window *window, void *output,
					     uint64_t count, enum sumwire_type type,
					     enum sumwire_op op, uint64_t offset,
					     struct sumwire_request **request);

/*
 * Returns at once. This rank's later operations on windows, whichever their window and rank, begin
 * only when its earlier ones are complete at their targets. It holds back no send and no
 * collective: flush before those.
 */
enum sumwire_result sumwire_fence(struct sumwire_comm *comm);

/* A fence that returns when the earlier operations are complete. */
enum sumwire_result sumwire_flush(struct sumwire_comm *comm);
enum sumwire_result sumwire_flush_start(struct sumwire_comm *comm,
					struct sumwire_request **request);

/* SUMWIRE_IN_PROGRESS, or else the call's result, and then the request is freed. */
enum sumwire_result sumwire_test(struct sumwire_request *request);

/* Waits for the call's result and frees the request. */
enum sumwire_result sumwire_wait(struct sumwire_request *request);

/*
 * Waits until a request has finished, and returns the one that finished first, for sumwire_wait to
 * collect. NULL if there is no request. It starts the timeout of no message.
 */
struct sumwire_request *sumwire_wait_any(struct sumwire_comm *comm);

/*
 * A descriptor for poll, select or epoll, readable for as long as a finished request has not been
 * collected. Do not read or close it. -1 for NULL.
 */
int sumwire_fd(const struct sumwire_comm *comm);

/* `stats_size` is sizeof(*stats), so that the struct can grow. */
enum sumwire_result sumwire_get_stats(struct sumwire_comm *comm, struct sumwire_stats *stats,
				      size_t stats_size);

/*
 * The order in which the ranks' inputs are folded, to compute the same bits elsewhere. A step
 * pushes its rank's input on a stack. Then, `merges` times, it takes the top accumulator off and
 * folds it into the one beneath. So (0 + 1) + (2 + 3) is {0, 0}, {1, 1}, {2, 0}, {3, 2}.
 */
struct sumwire_fold_step {
	uint32_t rank, merges;
};

/* Writes one step for each rank. Only for the switch and direct, once all ranks have joined. */
enum sumwire_result sumwire_get_fold_order(struct sumwire_comm *comm,
					   struct sumwire_fold_step *steps);

/* Why this thread's latest failed call failed. It stays valid until the thread's next failure. */
const char *sumwire_last_error(void);

/* "ok", "timeout"... */
const char *sumwire_result_name(enum sumwire_result result);

/* Of the library that is loaded, such as "0.1.0". */
const char *sumwire_version(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
