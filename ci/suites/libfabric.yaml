# yaml-language-server: $schema=../suite.schema.json
# Gates a build of libfabric through wiregauge's own engine, which loads that
# build's library. Its cases run on one host, over the shm and tcp providers.
# docs/stacks.md says how to add an adapter.
#
#   wiregauge check --suite libfabric.yaml --base /opt/libfabric-main --candidate ./install
version: 1
threshold: 5%
tests:
  # shm has three protocols: in the command itself, through a bounce buffer up
  # to 4 KiB, and straight from the sender's memory above that.
  - name: shm/msg_lat
    engine: {test: am_lat, driver: ofi, transport: shm, sizes: [8]}
  - name: shm/tag_lat
    engine: {test: tag_lat, driver: ofi, transport: shm, sizes: [8, 256, 1KiB, 4KiB, 16KiB]}
  - name: shm/tag_rate
    engine: {test: tag_bw, driver: ofi, transport: shm, sizes: [8]}
    metric: rate
  - name: shm/inject_rate
    engine: {test: tag_bw, driver: ofi, transport: shm, sizes: [256, 4KiB]}
    metric: rate
  - name: shm/tag_bw
    engine: {test: tag_bw, driver: ofi, transport: shm, sizes: [256KiB]}
  - name: shm/write_lat
    engine: {test: put_lat, driver: ofi, transport: shm, sizes: [8]}
  - name: shm/writedata_lat
    engine: {test: put_lat, driver: ofi, transport: shm, sizes: [8KiB], args: [--cq-data]}
  - name: shm/writedata_bw
    engine: {test: put_bw, driver: ofi, transport: shm, sizes: [16KiB], args: [--cq-data]}
  - name: shm/write_bw
    engine: {test: put_bw, driver: ofi, transport: shm, sizes: [64KiB]}
  - name: shm/read_lat
    engine: {test: get, driver: ofi, transport: shm, sizes: [8]}
  - name: shm/read_bw
    engine: {test: get_bw, driver: ofi, transport: shm, sizes: [64KiB]}
  - name: shm/fetch_add_lat
    engine: {test: fadd, driver: ofi, transport: shm, sizes: [8]}
  - name: shm/add_rate
    engine: {test: add_mr, driver: ofi, transport: shm, sizes: [8]}
    metric: rate

  # tcp, on the loopback interface.
  - name: tcp/msg_lat
    engine: {test: am_lat, driver: ofi, transport: tcp, sizes: [8]}
  - name: tcp/tag_lat
    engine: {test: tag_lat, driver: ofi, transport: tcp, sizes: [8, 64KiB]}
  - name: tcp/tag_rate
    engine: {test: tag_bw, driver: ofi, transport: tcp, sizes: [8]}
    metric: rate
  - name: tcp/tag_bw
    engine: {test: tag_bw, driver: ofi, transport: tcp, sizes: [16KiB, 256KiB]}
  - name: tcp/write_bw
    engine: {test: put_bw, driver: ofi, transport: tcp, sizes: [64KiB]}
  - name: tcp/read_lat
    engine: {test: get, driver: ofi, transport: tcp, sizes: [8]}

  # Exact counts for each message. A new system call or allocation fails, and a
  # change in instructions or atomics is shown. Only x86-64 can be counted.
  - name: "{provider}/{test}_counts"
    matrix:
      provider: [shm, tcp]
      test: [tag_lat, tag_bw]
    engine: {test: "{test}", driver: ofi, transport: "{provider}", sizes: [8]}
    metric: [syscalls, allocations]
    threshold: 1%
    optional: true
