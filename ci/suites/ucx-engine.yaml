# yaml-language-server: $schema=../suite.schema.json
# Gates a build of UCX 1.13 or later through wiregauge's own engine, which loads
# that build's libraries. Twelve timed cases on one host, and a few counts;
# docs/stacks.md says how to add an adapter.
#
#   wiregauge check --suite ucx-engine.yaml --base /opt/ucx-main --candidate ./install
version: 1
threshold: 5%
tests:
  # UCT: the transports alone.
  - name: uct/put_lat
    engine: {test: put_lat, transport: posix, device: memory, sizes: [8]}
  - name: uct/am_lat
    engine: {test: am_lat, transport: posix, device: memory, sizes: [8]}
  - name: uct/am_bw
    engine: {test: am_bw, transport: posix, device: memory, layout: bcopy, sizes: [4KiB]}
  - name: uct/cma_put_bw
    engine: {test: put_bw, transport: cma, device: memory, layout: zcopy, sizes: [256KiB]}
  - name: uct/tcp_am_lat
    engine: {test: am_lat, transport: tcp, device: lo, sizes: [8]}

  # UCP: the protocols, held to shared memory so that an adapter changes nothing.
  - name: ucp/tag_lat
    engine: {test: tag_lat, driver: ucx, transport: shm, sizes: [8, 4KiB]}
  - name: ucp/tag_rate
    engine: {test: tag_bw, driver: ucx, transport: shm, sizes: [8]}
    metric: rate
  - name: ucp/tag_bw
    engine: {test: tag_bw, driver: ucx, transport: shm, sizes: [256KiB]}
  - name: ucp/am_lat
    engine: {test: ucp_am_lat, driver: ucx, transport: shm, sizes: [8]}
  - name: ucp/put_lat
    engine: {test: ucp_put_lat, driver: ucx, transport: shm, sizes: [8]}
  - name: ucp/stream_lat
    engine: {test: stream_lat, driver: ucx, transport: shm, sizes: [8]}

  # Exact counts for each message. A new system call or allocation fails, and a
  # change in instructions or atomics is shown. Only x86-64 can be counted.
  - name: uct/am_counts
    engine: {test: am_lat, transport: posix, device: memory, sizes: [8]}
    metric: [syscalls, allocations]
    threshold: 1%
    optional: true
  - name: ucp/tag_counts
    engine: {test: tag_lat, driver: ucx, transport: shm, sizes: [8, 4KiB]}
    metric: [syscalls, allocations]
    threshold: 1%
    optional: true
