"""An ordinary mpi4py program. Rank 0 prints every rank's results, which any MPI gives alike."""

import hashlib

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
results = []
for comm in (world, world.Split(world.rank % 2)):
    own = np.random.default_rng(world.rank).integers(-999, 999, 6000 * comm.size).astype("f4")
    summed, most, least, sent = own.copy(), own.copy(), own.astype("i8"), own.copy()
    part, gathered = np.empty(6000, "f4"), np.empty(own.size * comm.size, "f4")
    request = comm.Iallreduce(MPI.IN_PLACE, least, MPI.MIN)
    comm.Allreduce(own, summed)
    comm.Reduce(own, most, MPI.MAX, root=comm.size - 1)
    comm.Bcast(sent, root=0)
    comm.Allgather(own, gathered)
    comm.Reduce_scatter_block(own, part)
    comm.Barrier()
    request.Wait()
    arrays = (summed, most, least, sent, part, gathered)
    results.append([hashlib.sha256(array.tobytes()).hexdigest() for array in arrays])
    results.append(comm.bcast({"from": world.rank}))
    results.append(comm.allreduce(world.rank))
if everyone := world.gather(results):
    print(everyone)
