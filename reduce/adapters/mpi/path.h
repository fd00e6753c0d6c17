/* Who carries out a call. */
#pragma once

/* The first five are libsumwire's. The others go to MPI, and say why. */
enum path {
	PATH_SWITCH,
	PATH_DIRECT,
	PATH_RING,
	PATH_HOSTS,    /* any other of their algorithms */
	PATH_EXCHANGE, /* an all-to-all */
	PATH_COLLECTIVE,
	PATH_DATATYPE,
	PATH_OPERATOR,
	PATH_ARGUMENT,
	PATH_COMMUNICATOR,
	PATH_UNREACHABLE,
	PATH_UNATTACHED,
	PATH_PERSISTENT,
	PATH_COUNT,
};
