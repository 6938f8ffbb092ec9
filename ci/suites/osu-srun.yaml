# yaml-language-server: $schema=../suite.schema.json
# osu.yaml under Slurm. Run it inside an allocation, so that both builds are
# measured on the same nodes: two for the network, or one for shared memory.
# SLURM_MPI_TYPE is pmix for Open MPI, and pmi2 for MPICH. docs/stacks.md has the steps.
#
#   SLURM_MPI_TYPE=pmix salloc -N 2 --exclusive \
#     wiregauge check --suite osu-srun.yaml --base /shared/mpi-main --candidate /shared/install
version: 1
threshold: 5%
tests:
  - name: osu-srun/latency
    command: [srun, --ntasks=2, --cpus-per-task=1, --cpu-bind=cores, --kill-on-bad-exit,
      "{prefix}/bin/osu_latency", -m, "1:1048576", -i, 500, -x, 100]
    format: osu

  - name: osu-srun/bw
    command: [srun, --ntasks=2, --cpus-per-task=1, --cpu-bind=cores, --kill-on-bad-exit,
      "{prefix}/bin/osu_bw", -m, "8:262144", -i, 40, -x, 10]
    format: osu

  - name: osu-srun/allreduce
    command: [srun, --ntasks=2, --cpus-per-task=1, --cpu-bind=cores, --kill-on-bad-exit,
      "{prefix}/bin/osu_allreduce", -m, "4:262144", -i, 400, -x, 100]
    format: osu
