# yaml-language-server: $schema=../suite.schema.json
# imb.yaml under Slurm. Run it inside an allocation, so that both builds are
# measured on the same nodes: two for the network, or one for shared memory.
# SLURM_MPI_TYPE is pmix for Open MPI, and pmi2 for MPICH. docs/stacks.md has the steps.
#
#   SLURM_MPI_TYPE=pmix salloc -N 2 --exclusive \
#     wiregauge check --suite imb-srun.yaml --base /shared/mpi-main --candidate /shared/install
version: 1
threshold: 5%
tests:
  - name: imb-srun
    command: [srun, --ntasks=2, --cpus-per-task=1, --cpu-bind=cores, --kill-on-bad-exit,
      "{prefix}/bin/IMB-MPI1", -iter, "1000,8", PingPong, Allreduce]
    format: imb
