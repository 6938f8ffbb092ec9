# yaml-language-server: $schema=../suite.schema.json
# nccl.yaml across the network: one GPU on each of two nodes. Build nccl-tests with
# MPI=1. docs/stacks.md has the steps.
#
#   SLURM_MPI_TYPE=pmix salloc -N 2 --gpus-per-node 1 --exclusive \
#     wiregauge check --suite nccl-srun.yaml --base /shared/nccl-main --candidate /shared/build --budget 10m
version: 1
threshold: 5%
tests:
  - name: nccl-srun/{collective}
    matrix: {collective: [all_reduce, all_gather]}
    # NCCL's proxy thread needs a second core. The shell puts the build's libnccl first.
    command: [srun, --nodes=2, --ntasks=2, --ntasks-per-node=1, --cpus-per-task=2, --cpu-bind=cores, --kill-on-bad-exit,
      sh, -c, 'export LD_LIBRARY_PATH="$0${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; exec "$@"', "{prefix}/lib",
      "{prefix}/bin/{collective}_perf", -g, 1, -b, 1K, -e, 64M, -f, 4, -n, 50, -w, 10]
    env: {CUDA_DEVICE_ORDER: PCI_BUS_ID} # the order in which Slurm numbers the GPUs
    format: nccl
    timeout: 2m
