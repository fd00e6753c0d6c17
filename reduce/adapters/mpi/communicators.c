/* Every call that makes or frees an intracommunicator. */
#include "reduce/adapters/mpi/tree.h"

static int made_with_tag(int result, MPI_Comm parent, int tag, const MPI_Comm *comm)
{
	if (result == MPI_SUCCESS)
		tree_attach(*comm, parent, tag);
	return result;
}

static int made(int result, MPI_Comm parent, const MPI_Comm *comm)
{
	return made_with_tag(result, parent, MPI_ANY_TAG, comm);
}

static int duplicated(int result, struct comm_tree *tree, const MPI_Comm *comm)
{
	tree_attach_duplicate(tree, result == MPI_SUCCESS ? *comm : MPI_COMM_NULL);
	return result;
}

static int duplicated_blocking(int result, struct comm_tree *tree, const MPI_Comm *comm)
{
	if (duplicated(result, tree, comm) == MPI_SUCCESS)
		tree_reserve_duplicate(*comm);
	return result;
}

EXPORTED int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
	struct comm_tree *tree = tree_duplicate(comm);

	return duplicated_blocking(PMPI_Comm_dup(comm, newcomm), tree, newcomm);
}

EXPORTED int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm)
{
	struct comm_tree *tree = tree_duplicate(comm);

	return duplicated_blocking(PMPI_Comm_dup_with_info(comm, info, newcomm), tree, newcomm);
}

EXPORTED int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request)
{
	struct comm_tree *tree = tree_duplicate(comm);

	return duplicated(PMPI_Comm_idup(comm, newcomm, request), tree, newcomm);
}

#if MPI_VERSION >= 4
EXPORTED int MPI_Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm,
				     MPI_Request *request)
{
	struct comm_tree *tree = tree_duplicate(comm);

	return duplicated(PMPI_Comm_idup_with_info(comm, info, newcomm, request), tree, newcomm);
}
#endif

EXPORTED int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
	return made(PMPI_Comm_split(comm, color, key, newcomm), comm, newcomm);
}

EXPORTED int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info,
				 MPI_Comm *newcomm)
{
	return made(PMPI_Comm_split_type(comm, split_type, key, info, newcomm), comm, newcomm);
}

EXPORTED int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
	return made(PMPI_Comm_create(comm, group, newcomm), comm, newcomm);
}

EXPORTED int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
	return made_with_tag(PMPI_Comm_create_group(comm, group, tag, newcomm), comm, tag, newcomm);
}

EXPORTED int MPI_Intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm *newcomm)
{
	return made(PMPI_Intercomm_merge(intercomm, high, newcomm), intercomm, newcomm);
}

EXPORTED int MPI_Cart_create(MPI_Comm comm, int ndims, const int dims[], const int periods[],
			     int reorder, MPI_Comm *newcomm)
{
	return made(PMPI_Cart_create(comm, ndims, dims, periods, reorder, newcomm), comm, newcomm);
}

EXPORTED int MPI_Cart_sub(MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm)
{
	return made(PMPI_Cart_sub(comm, remain_dims, newcomm), comm, newcomm);
}

EXPORTED int MPI_Graph_create(MPI_Comm comm, int nnodes, const int index[], const int edges[],
			      int reorder, MPI_Comm *newcomm)
{
	return made(PMPI_Graph_create(comm, nnodes, index, edges, reorder, newcomm), comm, newcomm);
}

EXPORTED int MPI_Dist_graph_create(MPI_Comm comm, int n, const int nodes[], const int degrees[],
				   const int targets[], const int weights[], MPI_Info info,
				   int reorder, MPI_Comm *newcomm)
{
	return made(PMPI_Dist_graph_create(comm, n, nodes, degrees, targets, weights, info, reorder,
					   newcomm),
		    comm, newcomm);
}

EXPORTED int MPI_Dist_graph_create_adjacent(MPI_Comm comm, int indegree, const int sources[],
					    const int sourceweights[], int outdegree,
					    const int destinations[], const int destweights[],
					    MPI_Info info, int reorder, MPI_Comm *newcomm)
{
	return made(PMPI_Dist_graph_create_adjacent(comm, indegree, sources, sourceweights,
						    outdegree, destinations, destweights, info,
						    reorder, newcomm),
		    comm, newcomm);
}

EXPORTED int MPI_Comm_free(MPI_Comm *comm)
{
	return tree_free_comm(comm, PMPI_Comm_free);
}

EXPORTED int MPI_Comm_disconnect(MPI_Comm *comm)
{
	return tree_free_comm(comm, PMPI_Comm_disconnect);
}
