package cluster

import (
	"context"
	"net/url"

	"k8s.io/apimachinery/pkg/fields"
)

// Await watches one named object of a collection, from its present state on,
// and returns the first state that matches. The object need not exist yet. It
// needs only the right to watch that name. If the server ends the watch in
// order first, matched is false.
func Await[T any](ctx context.Context, c *Client, collection, name string, matches func(T) bool) (object T, matched bool, err error) {
	stream, err := watch[T](ctx, c, collection, url.Values{"fieldSelector": {fields.OneTermEqualSelector("metadata.name", name).String()}})
	if err != nil {
		return object, false, err
	}
	defer stream.close()
	for event := range stream.events {
		if event.hasObject() && matches(event.object) {
			return event.object, true, nil
		}
	}
	return object, false, stream.err
}
