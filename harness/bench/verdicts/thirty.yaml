# The 30-case build that `make bench-verdicts` measures live.
version: 1
threshold: 5%
tests:
  - {name: shm/put_lat, engine: {test: put_lat, transport: shm, sizes: [8, 64, 1KiB, 4KiB, 16KiB]}}
  - {name: shm/am_lat, engine: {test: am_lat, transport: shm, sizes: [8, 64, 1KiB, 4KiB]}}
  - {name: shm/am_bw, engine: {test: am_bw, transport: shm, sizes: [8, 256, 4KiB]}}
  - {name: shm/put_bw, engine: {test: put_bw, transport: shm, sizes: [4KiB, 64KiB, 1MiB]}}
  - {name: shm/add_lat, engine: {test: add_lat, transport: shm, sizes: [8]}}
  - {name: cma/put_lat, engine: {test: put_lat, transport: cma, sizes: [8, 4KiB, 64KiB]}}
  - {name: cma/put_bw, engine: {test: put_bw, transport: cma, sizes: [4KiB, 64KiB, 1MiB]}}
  - {name: cma/get, engine: {test: get, transport: cma, sizes: [8, 64KiB]}}
  - {name: tcp/am_lat, engine: {test: am_lat, transport: tcp, sizes: [8, 1KiB, 16KiB]}}
  - {name: tcp/am_bw, engine: {test: am_bw, transport: tcp, sizes: [1KiB, 16KiB, 64KiB]}}
