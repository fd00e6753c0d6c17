#include "reduce/adapters/mpi/call.h"

#include <stdio.h>

#include "reduce/adapters/mpi/datatypes.h"

/* Which arguments describe a rank's own data. With MPI_IN_PLACE those of the other side do. */
enum call_data {
	DATA_SENT_PART,
	DATA_RECEIVED_PART,
	DATA_SENT_TO_ALL,
	DATA_SENT_TO_NEIGHBORS,
};

#define ROW(Name, name, NAME, signature, data, operation) \
	{#Name, "I" #name, DATA_##data, OPERATION_##operation},

static const struct {
	const char *name, *nonblocking_name;
	enum call_data data;
	enum operation_kind operation;
} collectives[COLLECTIVE_COUNT] = {COLLECTIVES(ROW)};

struct function_name function_name(struct function function)
{
	static const char *const prefixes[FORM_COUNT] = {"MPI_", "MPI_", PERSISTENT_PREFIX};
	struct function_name name;

	snprintf(name.text, sizeof(name.text), "%s%s%s%s", prefixes[function.form],
		 function.form == FORM_NONBLOCKING
			 ? collectives[function.collective].nonblocking_name
			 : collectives[function.collective].name,
		 function.form == FORM_PERSISTENT ? "_init" : "", function.large ? "_c" : "");
	return name;
}

enum operation_kind collective_operation(enum collective collective)
{
	return collectives[collective].operation;
}

MPI_Count side_count(const struct side *side, int part)
{
	if (!side->counts)
		return side->count;
	return side->large ? ((const MPI_Count *)side->counts)[part]
			   : ((const int *)side->counts)[part];
}

uint64_t side_bytes(const struct side *side, int part)
{
	return datatype_bytes(side->datatypes ? side->datatypes[part] : side->datatype,
			      side_count(side, part));
}

MPI_Aint side_displacement(const struct side *side, int part)
{
	return side->large ? ((const MPI_Aint *)side->displacements)[part]
			   : ((const int *)side->displacements)[part];
}

static struct peers neighbors_of(MPI_Comm comm)
{
	struct peers peers = {0};
	int topology, rank, dimensions, weighted;

	PMPI_Topo_test(comm, &topology);
	if (topology == MPI_CART) {
		PMPI_Cartdim_get(comm, &dimensions);
		peers.destinations = peers.sources = 2 * dimensions;
	} else if (topology == MPI_GRAPH) {
		PMPI_Comm_rank(comm, &rank);
		PMPI_Graph_neighbors_count(comm, rank, &peers.sources);
		peers.destinations = peers.sources;
	} else if (topology == MPI_DIST_GRAPH) {
		PMPI_Dist_graph_neighbors_count(comm, &peers.sources, &peers.destinations,
						&weighted);
	}
	return peers;
}

/* MPI is left to refuse these in the program's own call. */
static bool is_null(MPI_Comm comm)
{
	return !comm || comm == MPI_COMM_NULL;
}

struct peers collective_peers(enum collective collective, MPI_Comm comm)
{
	int is_inter, size;

	if (is_null(comm))
		return (struct peers){0};
	if (collectives[collective].data == DATA_SENT_TO_NEIGHBORS)
		return neighbors_of(comm);
	PMPI_Comm_test_inter(comm, &is_inter);
	(is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &size);
	return (struct peers){size, size};
}

uint64_t call_bytes(const struct call *call)
{
	enum call_data data = collectives[call->function.collective].data;
	bool sent = data == DATA_RECEIVED_PART ? call->receive.base == MPI_IN_PLACE
					       : call->send.base != MPI_IN_PLACE;
	const struct side *side = sent ? &call->send : &call->receive;
	uint64_t bytes = 0;
	int rank = 0;

	/* In the root's group of an intercommunicator those arguments may be anything. */
	if (is_null(call->comm) || call->common.root < 0)
		return 0;
	if (data == DATA_SENT_PART || data == DATA_RECEIVED_PART) {
		if (side->counts)
			PMPI_Comm_rank(call->comm, &rank);
		return side_bytes(side, rank);
	}
	for (int part = collective_peers(call->function.collective, call->comm).destinations;
	     part-- > 0;)
		bytes += side_bytes(side, part);
	return bytes;
}
