# yaml-language-server: $schema=../suite.schema.json
# The suite to gate Open MPI or MPICH with, on one host. wiregauge's own engine
# loads each build's library, and starts the ranks with that build's mpirun, so
# there is nothing to compile. docs/stacks.md has the steps.
#
#   wiregauge check --suite mpi.yaml --base /opt/mpi-main --candidate ./install
#
# A library changes protocol as messages grow, so the sizes cover each range.
version: 1
threshold: 5%
tests:
  # MPI_Send and MPI_Recv, and windows of MPI_Isend and MPI_Irecv.
  - name: latency
    engine: {test: tag_lat, driver: mpi, sizes: [8, 128, 512, 2KiB, 8KiB, 32KiB, 128KiB, 512KiB, 2MiB]}
  - name: sync_latency
    engine: {test: tag_sync_lat, driver: mpi, sizes: [8]}
  - name: rate
    engine: {test: tag_bw, driver: mpi, sizes: [8, 512]}
    metric: rate
  - name: bandwidth
    engine: {test: tag_bw, driver: mpi, sizes: [4KiB, 16KiB, 64KiB, 256KiB, 1MiB]}

  # One-sided, with a passive target.
  - name: put_latency
    engine: {test: put_lat, driver: mpi, sizes: [8, 4KiB]}
  - name: put_bandwidth
    engine: {test: put_bw, driver: mpi, sizes: [64KiB]}
  - name: get_latency
    engine: {test: get, driver: mpi, sizes: [8, 4KiB]}
  - name: get_bandwidth
    engine: {test: get_bw, driver: mpi, sizes: [64KiB]}
  - name: fetch_add_latency
    engine: {test: fadd, driver: mpi, sizes: [8]}

  # Datatypes with gaps: one long vector, and many of a small type.
  - name: "{layout}/latency"
    matrix:
      layout: [vector, indexed]
    engine: {test: tag_lat, driver: mpi, layout: "{layout}", sizes: [256, 32KiB]}
  - name: indexed/pack
    engine: {test: mpi_pack, layout: indexed, sizes: [32, 32KiB]}
  # Packing a long vector is left out. It is a loop of five instructions, whose speed
  # differed by 37% between two builds of MPICH in which that code had only moved.
  - name: vector/pack
    engine: {test: mpi_pack, layout: vector, sizes: [32]}

  # Collectives. With more CPUs, add ranks: to reach the algorithms of larger jobs.
  - name: barrier
    engine: {test: mpi_barrier}
  - name: "{collective}"
    matrix:
      collective: [bcast, allreduce, alltoall]
    engine: {test: "mpi_{collective}", sizes: [8, 1KiB, 32KiB, 256KiB]}

  # Exact counts for each message. A new system call or allocation fails, and a
  # change in instructions or atomics is shown. Only x86-64 can be counted.
  - name: counts
    engine: {test: tag_lat, driver: mpi, sizes: [8]}
    metric: [syscalls, allocations]
    threshold: 1%
    optional: true
