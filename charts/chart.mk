# The chart's default image. Name your own registry here to push the archive.
IMAGE ?= kubemoor:dev
IMAGE_ARCHES ?= amd64 arm64

.PHONY: image
image: $(addprefix image-,$(IMAGE_ARCHES)) ## Write bin/kubemoor-image-ARCH.tar, with no container engine

image-%:
	GOOS=linux GOARCH=$* $(GO_BUILD) -o bin/image/$*/kubemoor ./cmd/kubemoor
	CGO_ENABLED=0 go run -trimpath ./tools/image -name '$(IMAGE)' -output bin/kubemoor-image-$*.tar bin/image/$*/kubemoor
