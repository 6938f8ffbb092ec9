version: 1
tests:
  - name: codec
    command: [echo, "BenchmarkEncode-2 1000 100 ns/op"]
  - name: tcp/am_lat
    engine: {test: am_lat, transport: tcp, sizes: [8]}
