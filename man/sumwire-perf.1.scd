sumwire-perf(1) "" "Sumwire"

# NAME

sumwire-perf - time a collective or a traffic pattern, and check its results

# SYNOPSIS

*sumwire lab run -- sumwire-perf* _PATTERN_ [_OPTIONS_]

*sumwire sim* _TOPOLOGY_ _PATTERN_ [_OPTIONS_] [_FABRIC OPTIONS_]

# DESCRIPTION

Each rank is one process, and rank 0 prints the report. *sumwire sim* runs the
same on virtual time, with 3 iterations after 1 by default and further options
that *sumwire sim --help* lists. Flags, sizes and columns are those of nccl-tests, and 1M is
2^20 bytes. Every result is checked, outside the timed part.

_PATTERN_ is *allreduce*, *reduce*, *broadcast*, *reducescatter*, *allgather*,
*alltoall*, *barrier*, *permutation* or *incast*.

In the switch's all-reduce a tensor crosses each link once in each direction, so
compare algbw with the link's rate.

# OPTIONS

*-b*, *--minbytes* _SIZE_; *-e*, *--maxbytes* _SIZE_
	The first size and the largest. Default: 8 and 64M.

*-f*, *--stepfactor* _N_; *-i*, *--stepbytes* _SIZE_
	Multiply the size by _N_, by default 2, or add _SIZE_ to it.

*-n*, *--iters* _N_; *-w*, *--warmup_iters* _N_
	Timed iterations of each size, and those before. Default: 20 and 5.

*-d*, *--datatype* _TYPE_
	f32 (the default), bf16, e4m3, e5m2, f16, f64, i32, i64 or all.

*-o*, *--op* _OP_
	sum (the default), min, max, avg or all.

*-r*, *--root* _RANK_
	The root of reduce, broadcast and incast. Default: 0.

*--algo* switch|ring
	Who computes: the switches, by default, or the hosts.

*--uneven*
	Give alltoall unequal and empty parts.

*--seed* _N_
	The seed of the data, the permutation and uneven parts. Default: 1.

*--in-place*
	Use one buffer for input and output.

*--no-saturate*
	Let FP8 overflow give NaN or infinity.

*--input* _FILE_, *--output* _FILE_
	Read and write raw little-endian elements. {rank} stands for the rank.

*--tree* _NAME_, *--lanes* _N_
	The tree to join, and the chunks in flight.

*--timeout* _DURATION_
	For joining, and for a call that makes no progress. Default: 30s.

*--json*
	Print one JSON document instead of the table.

*--help*, *--version*
	Print the options, or the version.

# ENVIRONMENT

*RANK*, *WORLD_SIZE*, and the variables of *libsumwire*(3). *sumwire lab run*
sets them all.

# EXIT STATUS

0 for success, 1 for a failure or a wrong result, and 2 for wrong usage.

# SEE ALSO

*sumwire*(1), *libsumwire*(3), and perf-tool.md and sim.md in share/doc/sumwire
