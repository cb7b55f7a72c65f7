VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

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
