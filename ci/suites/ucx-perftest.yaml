# yaml-language-server: $schema=../suite.schema.json
# Gates a build of UCX through its own ucx_perftest: a server and a client, each
# pinned to a CPU. (With -l it is one process that talks to itself, which is
# other work.) The harness puts the build's libraries first on the loader's path,
# and reports those that were loaded.
#
#   wiregauge check --suite ucx-perftest.yaml --base /opt/ucx-main --candidate ./install
#
# Each launch times about 10 ms: many short launches beat a few long ones. The
# server is given the test too, which later versions need.
version: 1
threshold: 5%
tests:
  - name: uct/put_lat
    server: ["{prefix}/bin/ucx_perftest", -t, put_lat, -x, posix, -d, memory, -s, "{size}", -n, 50000, -p, "{port}"]
    command: ["{prefix}/bin/ucx_perftest", -t, put_lat, -x, posix, -d, memory, -s, "{size}", -n, 50000, -p, "{port}", -f, "{server_host}"]
    format: ucx_perftest
    sizes: [8]
    env: &quick-start
      UCX_TLS: shm
      # From 1.21, UCX spends 400 ms of each start waiting for other threads, of
      # which ucx_perftest has none yet. Older versions would warn of the setting.
      UCX_MEM_BISTRO_GRACE_DURATION: 0us
      UCX_WARN_UNUSED_ENV_VARS: "n"

  - name: uct/am_lat
    server: ["{prefix}/bin/ucx_perftest", -t, am_lat, -x, posix, -d, memory, -s, "{size}", -n, 30000, -p, "{port}"]
    command: ["{prefix}/bin/ucx_perftest", -t, am_lat, -x, posix, -d, memory, -s, "{size}", -n, 30000, -p, "{port}", -f, "{server_host}"]
    format: ucx_perftest
    sizes: [8]
    env: *quick-start

  - name: uct/am_bw
    server: ["{prefix}/bin/ucx_perftest", -t, am_bw, -x, posix, -d, memory, -D, bcopy, -s, "{size}", -n, 20000, -p, "{port}"]
    command: ["{prefix}/bin/ucx_perftest", -t, am_bw, -x, posix, -d, memory, -D, bcopy, -s, "{size}", -n, 20000, -p, "{port}", -f, "{server_host}"]
    format: ucx_perftest
    sizes: [4KiB]
    env: *quick-start

  - name: ucp/tag_lat
    server: ["{prefix}/bin/ucx_perftest", -t, tag_lat, -s, "{size}", -n, 20000, -p, "{port}"]
    command: ["{prefix}/bin/ucx_perftest", -t, tag_lat, -s, "{size}", -n, 20000, -p, "{port}", -f, "{server_host}"]
    format: ucx_perftest
    sizes: [8]
    env: *quick-start

  - name: ucp/tag_bw
    server: ["{prefix}/bin/ucx_perftest", -t, tag_bw, -s, "{size}", -n, 300, -p, "{port}"]
    command: ["{prefix}/bin/ucx_perftest", -t, tag_bw, -s, "{size}", -n, 300, -p, "{port}", -f, "{server_host}"]
    format: ucx_perftest
    sizes: [256KiB]
    env: *quick-start

  - name: ucp/am_lat
    server: ["{prefix}/bin/ucx_perftest", -t, ucp_am_lat, -s, "{size}", -n, 20000, -p, "{port}"]
    command: ["{prefix}/bin/ucx_perftest", -t, ucp_am_lat, -s, "{size}", -n, 20000, -p, "{port}", -f, "{server_host}"]
    format: ucx_perftest
    sizes: [8]
    env: *quick-start
