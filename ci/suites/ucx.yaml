# yaml-language-server: $schema=../suite.schema.json
# The suite to gate UCX with. It measures tagged messages from 8 B to 4 MiB over
# each transport of one host, and UCP's other operations at a size or two, through
# wiregauge's own engine, which loads the build's libraries. docs/stacks.md says how
# to add an adapter.
#
#   wiregauge check --suite ucx.yaml --base /opt/ucx-main --candidate ./install
#
# UCX changes protocol as messages grow, and a slowdown often covers only the
# sizes between two such changes. So no size is over four times the one before.
version: 1
threshold: 5%
tests:
  # With the thresholds that UCX chooses.
  - name: "{transport}/default"
    matrix:
      transport: [posix, sysv, tcp]
    engine:
      test: tag_lat
      driver: ucx
      transport: "{transport}"
      sizes: &sizes [8, 32, 128, 512, 2KiB, 8KiB, 32KiB, 128KiB, 512KiB, 2MiB, 4MiB]

  # cma only moves data, so it needs another transport for control messages.
  - name: cma/default
    engine: {test: tag_lat, driver: ucx, transport: "posix,cma", sizes: *sizes}

  # With rendezvous at every size, so that its own cost shows.
  - name: "{transport}/rendezvous"
    matrix:
      transport: [posix, sysv, tcp]
    engine: {test: tag_lat, driver: ucx, transport: "{transport}", sizes: *sizes}
    env: {UCX_RNDV_THRESH: 0}

  - name: cma/rendezvous
    engine: {test: tag_lat, driver: ucx, transport: "posix,cma", sizes: *sizes}
    env: {UCX_RNDV_THRESH: 0}

  # The other ways to send a tagged message. Each has protocols of its own.
  - name: posix/unexpected_lat
    engine: {test: tag_lat, driver: ucx, transport: posix, sizes: [8], args: [--unexpected]}
  - name: posix/sync_lat
    engine: {test: tag_sync_lat, driver: ucx, transport: posix, sizes: [8]}
  - name: posix/iov_lat
    engine: {test: tag_lat, driver: ucx, transport: posix, layout: "iov,iov", sizes: [2KiB]}
  # As MPI_Isend sends a datatype with gaps.
  - name: sysv/generic_lat
    engine: {test: tag_lat, driver: ucx, transport: sysv, sizes: [32KiB, 1MiB], args: [--generic, --multi-send]}

  # Many messages in flight, where a ping-pong has one.
  - name: posix/tag_rate
    engine: {test: tag_bw, driver: ucx, transport: posix, sizes: [8]}
    metric: rate
  - name: cma/tag_bw
    engine: {test: tag_bw, driver: ucx, transport: "posix,cma", sizes: [128KiB]}
  - name: tcp/tag_bw
    engine: {test: tag_bw, driver: ucx, transport: tcp, sizes: [8KiB]}

  # Active messages, short and by rendezvous, and streams of bytes.
  - name: cma/am_lat
    engine: {test: ucp_am_lat, driver: ucx, transport: "posix,cma", sizes: [8, 128KiB]}
  - name: posix/stream_lat
    engine: {test: stream_lat, driver: ucx, transport: posix, sizes: [8]}

  # One-sided operations: direct over shared memory, and made of messages over tcp.
  - name: "{transport}/put_lat"
    matrix: &oneSided {transport: [posix, tcp]}
    engine: {test: ucp_put_lat, driver: ucx, transport: "{transport}", sizes: [8]}
  - name: "{transport}/get_lat"
    matrix: *oneSided
    engine: {test: ucp_get, driver: ucx, transport: "{transport}", sizes: [8]}
    metric: latency
  - name: posix/fetch_add_lat
    engine: {test: ucp_fadd, driver: ucx, transport: posix, sizes: [8]}
    metric: latency

  # Exact counts for each message. A new system call or allocation fails,
  # and a change in instructions or atomics is shown. Only x86-64 can be counted.
  - name: "{transport}/counts"
    matrix:
      transport: [posix, tcp]
    engine: {test: tag_lat, driver: ucx, transport: "{transport}", sizes: [8]}
    metric: [syscalls, allocations]
    threshold: 1%
    optional: true
  - name: cma/rendezvous_counts
    engine: {test: tag_lat, driver: ucx, transport: "posix,cma", sizes: [8KiB]}
    env: {UCX_RNDV_THRESH: 0}
    metric: [syscalls, allocations]
    threshold: 1%
    optional: true
