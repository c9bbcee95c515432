# Each target installs what it needs, given Go and Node. docs/development.md describes them.

TOOLS := tools/node_modules/.package-lock.json
PEERS := tools/peers/node_modules/.package-lock.json
AGENT := bin/codex-acp-remote

VERSION := $(shell sh tools/version.sh)
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
# End-to-end tests spend much of their time waiting, so twice as many as cores run at once.
TESTFLAGS ?= -timeout 30m -p 2 -parallel 4
# The race detector needs a C compiler, except on macOS.
RACE ?= $(if $(filter 1 darwin,$(shell go env CGO_ENABLED GOOS)),-race)
FUZZTIME ?= 10s
BENCH ?= Peers|SlowLink
COMPAT_VERSIONS ?= 0.169.0 0.169.1 0.170.0 0.171.0 0.172.0 0.177.3 0.177.4 latest
COMPAT_PACKAGES ?= ./internal/codex ./e2e

# Shells export a PROMPT of their own, so only one given to make counts. The user's text
# reaches the recipe through the environment, where neither make nor the shell expands it.
given = $(if $(findstring command line,$(origin $1)),$(value $1))
export RUN_PROMPT := $(call given,PROMPT)
export RUN_CWD := $(call given,CWD)
unexport PROMPT CWD
MAKEOVERRIDES :=

.PHONY: build run test lint fuzz compat bench dist dist-check node22 clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o $(AGENT) ./cmd/codex-acp-remote

run: build $(TOOLS)
	@export PATH="$$PATH:$$PWD/tools/node_modules/.bin" CODEX_PATH="$${CODEX_PATH:-$$PWD/tools/node_modules/.bin/codex}"; \
	if [ -n "$$RUN_PROMPT" ]; then exec $(AGENT) run --cwd="$${RUN_CWD:-.}" -- "$$RUN_PROMPT"; fi; \
	echo 'Running the demo. For real work: make run PROMPT="..." CWD=folder' >&2; \
	exec $(AGENT) run --demo

test: $(TOOLS) node22
	go test $(RACE) $(TESTFLAGS) ./...

lint:
	go vet ./...
	GOOS=darwin go build ./...
	GOOS=windows go build ./...
	$(GOLANGCI_LINT) run ./...

fuzz: $(TOOLS)
	sh tools/fuzz.sh $(FUZZTIME)

compat: $(TOOLS) node22
	sh tools/compat.sh '$(COMPAT_VERSIONS)' $(TESTFLAGS) $(COMPAT_PACKAGES)

bench: build $(TOOLS) $(PEERS) node22
	PATH="$$PWD/.cache/node22/bin:$$PATH" CODEX_ACP_REMOTE_BINARY="$$PWD/$(AGENT)" \
		go test ./internal/bench -run "^$$" -bench "$(BENCH)" -benchtime 1x -timeout 60m $(BENCHFLAGS)

dist:
	rm -rf dist
	go run ./packaging -version '$(VERSION)' -out dist $(TARGETS)

dist-check: dist $(TOOLS)
	sh packaging/check.sh '$(VERSION)'

node22:
	@sh tools/node22.sh

# npm ci refuses a lock file that lacks an optional package for another system. This keeps to the lock too.
%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm install --no-save --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@

clean:
	rm -rf bin dist .cache tools/node_modules tools/peers/node_modules
