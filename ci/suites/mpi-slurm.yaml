# yaml-language-server: $schema=../suite.schema.json
# Gates Open MPI or MPICH across two nodes. Run it inside a Slurm allocation, so
# that both builds get the same nodes. The builds and wiregauge must be on a file
# system that the nodes share. docs/stacks.md has the steps.
#
#   salloc -N 2 --exclusive \
#     wiregauge check --suite mpi-slurm.yaml --base /shared/mpi-main --candidate /shared/install
#
# For a larger job, raise nodes:, and add ranks: for more than one on each.
version: 1
threshold: 5%
tests:
  - name: nodes/latency
    engine: {test: tag_lat, driver: mpi, nodes: &nodes 2, sizes: [8, 512, 8KiB, 128KiB, 2MiB]}
  - name: nodes/rate
    engine: {test: tag_bw, driver: mpi, nodes: *nodes, sizes: [8]}
    metric: rate
  - name: nodes/bandwidth
    engine: {test: tag_bw, driver: mpi, nodes: *nodes, sizes: [4KiB, 64KiB, 1MiB]}
  - name: nodes/put_bandwidth
    engine: {test: put_bw, driver: mpi, nodes: *nodes, sizes: [64KiB]}
  - name: nodes/get_latency
    engine: {test: get, driver: mpi, nodes: *nodes, sizes: [8]}
  - name: nodes/barrier
    engine: {test: mpi_barrier, nodes: *nodes}
  - name: "nodes/{collective}"
    matrix:
      collective: [bcast, allreduce, alltoall]
    engine: {test: "mpi_{collective}", nodes: *nodes, sizes: [8, 32KiB]}
