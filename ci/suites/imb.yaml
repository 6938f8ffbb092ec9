# yaml-language-server: $schema=../suite.schema.json
# Gates a build of Open MPI or MPICH with the Intel MPI Benchmarks, on one host.
# Each build's bin folder holds its mpirun, and IMB-MPI1 as its own mpicc compiled
# it. docs/stacks.md has the steps.
#
#   wiregauge check --suite imb.yaml --base /opt/mpi-main --candidate ./install
#
# A launcher's own binding ignores the CPUs that wiregauge chose and locked, so
# taskset pins each rank. "-iter 1000,8" ends a size after 1,000 messages or 8 MB,
# which keeps a launch well under a second.
version: 1
threshold: 5%
tests:
  - name: imb
    command: ["{prefix}/bin/mpirun", --bind-to, none,
      -np, 1, taskset, -c, "{client_cpu}", "{prefix}/bin/IMB-MPI1", -iter, "1000,8", PingPong, Allreduce, ":",
      -np, 1, taskset, -c, "{server_cpu}", "{prefix}/bin/IMB-MPI1", -iter, "1000,8", PingPong, Allreduce]
    format: imb
