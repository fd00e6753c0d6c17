libsumwire(3) "" "Sumwire"

# NAME

libsumwire - collectives that a Sumwire switch computes, messages and remote memory

# SYNOPSIS

```
#include <sumwire.h>

enum sumwire_result sumwire_open(struct sumwire_comm **comm,
    const char *name, int rank, int size,
    const struct sumwire_options *options);
enum sumwire_result sumwire_allreduce(struct sumwire_comm *comm,
    const void *input, void *output, uint64_t count,
    enum sumwire_type type, enum sumwire_op op);
void sumwire_close(struct sumwire_comm *comm);
```

Build with *pkg-config --cflags --libs sumwire*. The header documents every
function, and share/doc/sumwire/examples/allreduce.c is a complete program.

# DESCRIPTION

Every rank opens a communicator under one name, and all then make the same
collectives in the same order. Any thread may call any function, but nothing may overlap
closing.

*sumwire_open*, *sumwire_close*
	Join a tree and wait for all its ranks; leave it. _options_ may be NULL.
	*sumwire_open_start* joins in the background.

*sumwire_allreduce*, *sumwire_reduce*, *sumwire_broadcast*, *sumwire_reduce_scatter*, *sumwire_allgather*, *sumwire_alltoall*, *sumwire_alltoallv*, *sumwire_barrier*
	Block until this rank has the result. After the communicator they take
	NCCL's arguments in NCCL's order. Each has a form whose name ends in
	\_start, which gives a request at once.

*sumwire_send*, *sumwire_receive*
	Messages with tags, from any source too. These, and those below that can
	wait, also have a \_start form.

*sumwire_window_create*, *sumwire_window_free*
	Register memory on all ranks, for others to use without its owner's program.

*sumwire_put*, *sumwire_get*, *sumwire_put_signal*, *sumwire_wait_signal*
	Write and read a rank's window, and tell it that data is there.

*sumwire_fetch_op*, *sumwire_swap*, *sumwire_compare_swap*, *sumwire_accumulate*
	Update one element atomically, or fold a vector into a window.

*sumwire_multistore*, *sumwire_loadreduce*
	Have the switches store to all ranks' windows, or reduce over them.

*sumwire_fence*, *sumwire_flush*
	Order this rank's operations on windows, or wait until they are complete.

*sumwire_test*, *sumwire_wait*, *sumwire_wait_any*, *sumwire_cancel*
	Give a finished request's result and free it; find one that has finished; take
	back a receive or a wait.

*sumwire_set_timeout*
	Changes how long a call may make no progress.

*sumwire_fd*
	A descriptor that is readable while a finished request is uncollected.

*sumwire_abort*
	Fails the calls of all ranks, with a cause of your choice.

*sumwire_get_stats*
	Frames, bytes, retransmissions, saturated FP8 results, and the transport and
	algorithm in use.

*sumwire_get_fold_order*
	The order in which the ranks' inputs are folded, which fixes the bits.

*sumwire_last_error*, *sumwire_result_name*, *sumwire_version*
	The text of this thread's latest failure, a result's name, and the version.

The types are SUMWIRE_F32, BF16, E4M3, E5M2, F16, F64, I8, U8, I16, U16, I32, U32,
I64 and U64. The operators are SUMWIRE_SUM, MIN, MAX, AVG and PROD, and for
integers BAND, BOR, BXOR, LAND, LOR and LXOR. The same ranks on the same topology get
the same bits, whatever is lost or reordered.

# RETURN VALUE

*SUMWIRE_OK*, or an error whose text names the rank, link or switch at fault.
*SUMWIRE_ERROR_INVALID* means that the call did nothing. Any other error of a
collective is final, and what remains is to close the communicator.

# ENVIRONMENT

*sumwire lab run* sets the first three.

*SUMWIRE_JOB*
	Text that is the same on all ranks and new in every run.

*SUMWIRE_VHOST*
	The socket of a switch's vhost port, which bypasses the kernel.

*SUMWIRE_IFACE*
	Without that, the interface on which to send UDP.

*SUMWIRE_TRANSPORT*
	vhost or udp, to insist on one.

*SUMWIRE_ADDRESS*, *SUMWIRE_MTU*
	For vhost, the source address and the MTU.

*SUMWIRE_ALGO*
	switch, hosts, direct, ring, halving, tree or hierarchical. Unset, a job
	whose tree cannot be placed takes the direct algorithm,
	which gives the same bits, and says so.

*SUMWIRE_STRICT*
	If 1, such a job fails instead.

# SEE ALSO

*sumwire*(1), *sumwire-perf*(1), and library.md, remote-memory.md and numerics.md in
share/doc/sumwire
