# BIN is where the programs go; scripts/test_jenkins.sh points it into the workspace.
BIN    ?= bin
GO     ?= go
COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS_GO := -X github.com/wiregauge/wiregauge/engine/record.commit=$(COMMIT)

# go-sqlite3 builds without cgo and then fails at run time.
export CGO_ENABLED := 1

.PHONY: all test lint clean bench bench-engine bench-rails bench-fabric bench-store bench-verdicts lab sanitize

all:
	$(GO) build -buildvcs=false -ldflags '$(LDFLAGS_GO)' -o '$(BIN)/' ./harness/cmd/... ./engine/cmd/...

test:
	$(GO) test -count=1 -timeout 15m ./...

lint:
	$(GO) vet ./...
	golangci-lint run

# One at a time, whatever -j says: each needs the machine to itself.
bench:
	$(MAKE) -j1 bench-engine bench-rails bench-fabric bench-store

bench-engine: all
	$(GO) run ./engine/bench/speed --bin '$(BIN)'

bench-rails: all
	$(GO) run ./engine/bench/rails --bin '$(BIN)'

bench-fabric: all
	$(GO) run ./harness/bench/fabric --bin '$(BIN)'

bench-store: all
	$(GO) run ./harness/bench/store --bin '$(BIN)'

bench-verdicts: all
	$(GO) run ./harness/bench/verdicts --bin '$(BIN)'

lab: all
	ci/lab/run.sh --bin '$(BIN)'

sanitize:
	ci/sanitize.sh

clean:
	rm -rf bin build dist
