# BIN is where the programs go; scripts/test_jenkins.sh points it into the workspace.
BIN    ?= bin
GO     ?= go
COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS_GO := -X github.com/wiregauge/wiregauge/engine/record.commit=$(COMMIT)

# go-sqlite3 builds without cgo and then fails at run time.
export CGO_ENABLED := 1
# The recipe reads it from the environment, where no character needs quoting.
export BIN

.PHONY: all tools test lint vet lint-go lint-scripts lint-c clean
.PHONY: bench bench-engine bench-suites bench-score bench-rails bench-fabric bench-store bench-explain bench-baselines bench-counts bench-layout bench-verdicts lab sanitize

# With exec, the SIGTERM that make passes on reaches Go.
all: tools
	exec $(GO) build -buildvcs=false -ldflags '$(LDFLAGS_GO)' -o "$$BIN/" ./harness/cmd/... ./engine/cmd/...

tools:
	@GO='$(GO)' MAKE='$(MAKE)' scripts/check_tools.sh

# With a seed, a property test that fails does so every time. Many tests only
# wait, so one more package runs than there are CPUs. Vetting is lint's job.
# The longest packages start first, or they would run alone at the end.
test: tools
	$(GO) build -buildvcs=false -o build/test/bin/ ./harness/cmd/... ./engine/cmd/...
	WIREGAUGE_TEST_BIN="$$PWD/build/test/bin" RAPID_SEED=$${RAPID_SEED:-1} \
		$(GO) test -p $$(($$(nproc) + 1)) -vet=off -count=1 -timeout 15m \
		./harness/internal/cli ./harness/internal/fabric ./ci ./harness/internal/explain ./ci/docs ./...

lint: vet lint-go lint-scripts lint-c

vet: tools
	$(GO) vet -tags lab ./...

lint-go:
	golangci-lint run --build-tags lab

# A script is whatever starts as one, or is named as one.
lint-scripts:
	{ git grep --untracked -InE '^#!.*[/ ](ba)?sh$$' | sed -n 's/:1:#!.*//p'; git ls-files '*.sh'; } | sort -u | xargs shellcheck -x

lint-c: tools
	ci/strict_c.sh

# One at a time, whatever -j says: each needs the machine to itself.
bench:
	$(MAKE) -j1 bench-engine bench-suites bench-rails bench-fabric bench-store bench-explain bench-baselines bench-counts bench-layout

# OSU is PREFIX=PROGRAM: an MPI, and an osu_latency that was compiled with it.
bench-engine: all
	$(GO) run ./engine/bench/speed --bin '$(BIN)' --mpi '$(OSU)'

# With CLONES, it compiles UCX twice; otherwise one build meets itself.
bench-suites: all
	$(GO) run ./harness/bench/verdicts --bin '$(BIN)' --only mpi-5,mpi-2,ucx-engine,ucx $(CLONES)

# BUILDS is a folder of other projects' builds, as docs/figures.md lays it out.
bench-score: all
	$(GO) run ./harness/bench/score --bin '$(BIN)' --builds '$(BUILDS)'

bench-rails: all
	$(GO) run ./engine/bench/rails --bin '$(BIN)'

bench-fabric: all
	$(GO) run ./harness/bench/fabric --bin '$(BIN)'

bench-store: all
	$(GO) run ./harness/bench/store --bin '$(BIN)'

bench-explain: all
	$(GO) run ./harness/bench/explain --bin '$(BIN)'

# STUDY is a clone of converged-computing/performance-study, for the saved logs.
bench-baselines: all
	$(GO) run ./harness/bench/verdicts --bin '$(BIN)' --only kept-engine,kept-ucx,kept-command,saved --study '$(STUDY)'

# CLONES has the flags that name clones of UCX and libfabric, and how to build them.
bench-counts: all
	$(GO) run ./engine/bench/counts --bin '$(BIN)'
	$(GO) run ./harness/bench/verdicts --bin '$(BIN)' --only counting-time,five-instructions,mutex $(CLONES)

bench-layout: all
	$(GO) run ./harness/bench/layout --bin '$(BIN)'

bench-verdicts: all
	$(GO) run ./harness/bench/verdicts --bin '$(BIN)'

lab: all
	ci/lab/run.sh --bin '$(BIN)'

sanitize:
	ci/sanitize.sh

clean:
	rm -rf bin build dist wiregauge-build

include ci/packaging/package.mk
