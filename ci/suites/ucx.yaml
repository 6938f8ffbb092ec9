# The suite to gate UCX with. It measures tagged messages from 8 B to 4 MiB over
# each transport of one host, through wiregauge's own engine, which loads the
# build's libraries. docs/ucx.md says how to add an adapter.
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
