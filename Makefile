VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Most of the daemon's memory is its own code, so that is packed tightly. Inlining
# would add a tenth to it, and pays only in the runtime.
NO_INLINING = -gcflags=all=-l -gcflags=runtime= -gcflags=internal/...=
GO_BUILD = CGO_ENABLED=0 go build -trimpath $(NO_INLINING) -ldflags '-s -w -funcalign=16 -X main.version=$(VERSION)'

.PHONY: build
build: ## Write bin/kubemoor
	$(GO_BUILD) -o bin/kubemoor ./cmd/kubemoor

.PHONY: test
test: ## Run the tests that need neither root nor a cluster
	go test ./...

.PHONY: demo
demo: build ## Diagnose, repair and guard a broken node in a scratch folder
	@sh test/demo/run.sh bin/kubemoor

.PHONY: generate
generate: ## Rewrite the reference pages and schemas from the code
	UPDATE=1 go test -run 'Generated' ./...

.PHONY: help
help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 20

include $(wildcard */*.mk)
