# yaml-language-server: $schema=../suite.schema.json
# Gates a build of Open MPI or MPICH with the OSU Micro-Benchmarks, on one host.
# Each build's bin folder holds its mpirun, and the benchmarks as its own mpicc
# compiled them. docs/stacks.md has the steps.
#
#   wiregauge check --suite osu.yaml --base /opt/mpi-main --candidate ./install
#
# A launcher's own binding ignores the CPUs that wiregauge chose and locked, so
# taskset pins each rank. The counts keep a launch well under a second: many short
# launches beat a few long ones.
version: 1
threshold: 5%
tests:
  - name: osu/latency
    command: ["{prefix}/bin/mpirun", --bind-to, none,
      -np, 1, taskset, -c, "{client_cpu}", "{prefix}/bin/osu_latency", -m, "1:1048576", -i, 500, -x, 100, ":",
      -np, 1, taskset, -c, "{server_cpu}", "{prefix}/bin/osu_latency", -m, "1:1048576", -i, 500, -x, 100]
    format: osu

  - name: osu/bw
    command: ["{prefix}/bin/mpirun", --bind-to, none,
      -np, 1, taskset, -c, "{client_cpu}", "{prefix}/bin/osu_bw", -m, "8:262144", -i, 40, -x, 10, ":",
      -np, 1, taskset, -c, "{server_cpu}", "{prefix}/bin/osu_bw", -m, "8:262144", -i, 40, -x, 10]
    format: osu

  - name: osu/allreduce
    command: ["{prefix}/bin/mpirun", --bind-to, none,
      -np, 1, taskset, -c, "{client_cpu}", "{prefix}/bin/osu_allreduce", -m, "4:262144", -i, 400, -x, 100, ":",
      -np, 1, taskset, -c, "{server_cpu}", "{prefix}/bin/osu_allreduce", -m, "4:262144", -i, 400, -x, 100]
    format: osu
