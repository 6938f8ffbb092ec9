# yaml-language-server: $schema=../suite.schema.json
# Gates UCX's paths for GPU memory through its own ucx_perftest: a server and a
# client that share one NVIDIA GPU. UCX must have been configured --with-cuda.
# Where there is no GPU, nothing is measured, and the check exits 3.
#
#   wiregauge check --suite ucx-cuda.yaml --base /opt/ucx-main --candidate ./install --budget 10m
#
# To test GPUDirect, add hosts: and device: to each test, and to its env
# UCX_NET_DEVICES: "{device}:1". {gpu} is then the GPU nearest to that adapter.
version: 1
threshold: 5%
tests:
  - name: cuda/tag_lat
    server: ["{prefix}/bin/ucx_perftest", -t, tag_lat, -m, cuda, -s, "{size}", -n, 2000, -w, 200, -p, "{port}"]
    command: ["{prefix}/bin/ucx_perftest", -t, tag_lat, -m, cuda, -s, "{size}", -n, 2000, -w, 200, -p, "{port}", -f, "{server_host}"]
    format: ucx_perftest
    sizes: [8, 4KiB]
    env: &one-gpu
      CUDA_DEVICE_ORDER: PCI_BUS_ID
      CUDA_VISIBLE_DEVICES: "{gpu}"
      # As in ucx-perftest.yaml, these save 400 ms of each start.
      UCX_MEM_BISTRO_GRACE_DURATION: 0us
      UCX_WARN_UNUSED_ENV_VARS: "n"

  - name: "{memory}/tag_bw"
    matrix: {memory: [cuda, cuda-managed]}
    server: ["{prefix}/bin/ucx_perftest", -t, tag_bw, -m, "{memory}", -s, "{size}", -n, 200, -w, 40, -p, "{port}"]
    command: ["{prefix}/bin/ucx_perftest", -t, tag_bw, -m, "{memory}", -s, "{size}", -n, 200, -w, 40, -p, "{port}", -f, "{server_host}"]
    format: ucx_perftest
    sizes: [1MiB]
    env: *one-gpu
