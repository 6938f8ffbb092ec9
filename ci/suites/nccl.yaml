# yaml-language-server: $schema=../suite.schema.json
# Gates a build of NCCL with nccl-tests, on two GPUs of one host. Each build has
# libnccl in its lib folder, and the tests in its bin folder. docs/stacks.md has the steps.
#
#   wiregauge check --suite nccl.yaml --base /opt/nccl-main --candidate ./build --budget 10m
#
# One process drives both GPUs, on the two CPUs that wiregauge chose. Starting NCCL
# takes seconds, so each launch sweeps every size, with few iterations of each.
version: 1
threshold: 5%
tests:
  - name: nccl/{collective}
    matrix: {collective: [all_reduce, all_gather]}
    command: ["{prefix}/bin/{collective}_perf", -g, 2, -b, 1K, -e, 64M, -f, 4, -n, 50, -w, 10]
    env:
      CUDA_DEVICE_ORDER: PCI_BUS_ID
      NCCL_TESTS_DEVICE: "{gpu}" # the first of the two
    format: nccl
    timeout: 2m
