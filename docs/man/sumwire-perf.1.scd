sumwire-perf(1) "" "Sumwire"

# NAME

sumwire-perf - time a collective, a traffic pattern or a workload, and check its results

# SYNOPSIS

*sumwire lab run -- sumwire-perf* _PATTERN_ [_OPTIONS_]

*sumwire lab run -- sumwire-perf --workload* _PATH_ [_OPTIONS_]

*sumwire sim* _TOPOLOGY_ _PATTERN_|*--workload* _PATH_ [_OPTIONS_] [_FABRIC OPTIONS_]

# DESCRIPTION

Each rank is one process, and rank 0 prints the report. *sumwire sim* runs the
same on virtual time, with 3 iterations after 1 by default and further options
that *sumwire sim --help* lists. Flags, sizes and columns are those of nccl-tests, and 1M is
2^20 bytes. Every result is checked, outside the timed part.

_PATTERN_ is *allreduce*, *reduce*, *broadcast*, *reducescatter*, *allgather*,
*alltoall*, *barrier*, *permutation*, *incast*, *dispatch* or *combine*; or, for
messages and remote memory, *sendrecv*, *put*, *get*, *atomic*, *accumulate*,
*multistore* or *loadreduce*.

A simulation is ideal unless it has *--calibrated*, which adds the overheads of a
preset's real machine, or *--call-overhead*, *--link-efficiency*, *--staging-buffer*,
*--reduce-overhead* or *--reduce-rate*, which set your own. With *--timing-only* it
carries no payloads and checks nothing, and gives the same times.

In the switch's all-reduce a tensor crosses each link once in each direction, so
compare algbw with the link's rate.

# OPTIONS

*--workload* _PATH_
	In place of a pattern, run the steps of a YAML file, or of a folder of Chakra
	traces named _NAME_._RANK_.et. The report gives the step time, and the
	communication that compute did not hide. The default is 3 iterations after 1,
	and in a simulation 1 after none.

*-b*, *--minbytes* _SIZE_; *-e*, *--maxbytes* _SIZE_
	The first size and the largest. Default: 8 and 64M.

*-f*, *--stepfactor* _N_; *-i*, *--stepbytes* _SIZE_
	Multiply the size by _N_, by default 2, or add _SIZE_ to it.

*-n*, *--iters* _N_; *-w*, *--warmup_iters* _N_
	Timed iterations of each size, and those before. Default: 20 and 5.

*-d*, *--datatype* _TYPE_
	f32 (the default), bf16, e4m3, e5m2, f16, f64, i8, u8, i16, u16, i32, u32,
	i64, u64 or all. For atomic the default is i64.

*-o*, *--op* _OP_
	sum (the default), min, max, avg, prod, for integers band, bor, bxor, land,
	lor or lxor; or all.

*-r*, *--root* _RANK_
	The root of reduce, broadcast, incast, multistore and loadreduce, or all.
	Default: 0.

*-m*, *--agg_iters* _N_
	The calls that an iteration starts together. Times are of one call. Default: 1.

*-z*, *--blocking* 0|1|2|3
	Wait for nothing until the last call, for each call and a barrier, for each
	call, or for each iteration and a barrier. Barriers are not timed. Default: 3.

*-a*, *--average* 0|1|2|3
	Show the time of rank 0, or the ranks' mean, least or greatest. Default: that
	of each iteration's slowest rank.

*-c*, *--check* _N_
	With 0 check nothing. Else check every iteration, and warm up for longer if
	those are fewer than _N_. Default: 1.

*-N*, *--run_cycles* _N_
	Go through the sizes _N_ times, or with 0 until stopped. Default: 1.

*-u*, *--unalign* _N_
	Move the buffers by _N_ elements.

*-S*, *--report_timestamps* 0|1
	End each row with the date and time.

*--algo* switch|hosts|direct|ring|halving|tree|hierarchical
	Who computes: the switches, by default, or the hosts. With *hosts* they
	take the fastest of their algorithms for each call.

*--uneven*
	Give alltoall unequal and empty parts.

*--experts* _N_, *--top-k* _K_, *--skew* _S_, *--hidden* _N_
	For dispatch and combine: the experts, by default one for each rank; how many a
	token goes to, by default 2; the weight 1/i^_S_ of the i-th most popular, by
	default with _S_ 0; and the elements in a token, by default 4096.

*--seed* _N_
	The seed of the data, the permutation, uneven parts and experts. Default: 1.

*--in-place*
	Use one buffer for input and output.

*--no-saturate*
	Let FP8 overflow give NaN or infinity.

*--input* _FILE_, *--output* _FILE_
	Read and write raw little-endian elements. {rank} stands for the rank.

*--tree* _NAME_, *--lanes* _N_
	The tree to join, and the chunks in flight.

*-T*, *--timeout* _DURATION_
	For joining, and for a call that makes no progress. A bare number is in
	seconds. Default: 30s.

*--json*
	Print one JSON document instead of the table.

*--help*, *--version*
	Print the options, or the version.

Other options of nccl-tests are accepted with a value that changes nothing, such as
*-t 1 -g 1 -G 0*, and otherwise refused with the cause.

# ENVIRONMENT

*RANK*, *WORLD_SIZE*, and the variables of *libsumwire*(3). *sumwire lab run*
sets them all.

# EXIT STATUS

0 for success, 1 for a failure or a wrong result, and 2 for wrong usage.

# SEE ALSO

*sumwire*(1), *libsumwire*(3), and perf-tool.md, sim.md, workloads.md and
calibration.md in share/doc/sumwire
