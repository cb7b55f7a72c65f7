package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strconv"
	"time"
)

// stream is one watch request.
type stream[T any] struct {
	// events closes when the watch ends. Then err is nil if it ended in order.
	events chan event[T]
	err    error
	cancel context.CancelCauseFunc
}

type event[T any] struct {
	// change is ADDED, MODIFIED, DELETED or BOOKMARK.
	change string
	object T
}

func (e event[T]) hasObject() bool  { return e.change == "ADDED" || e.change == "MODIFIED" }
func (e event[T]) isDeletion() bool { return e.change == "DELETED" }

// watchNodes streams the changes to the Nodes that query selects, after a resource version.
func (c *Client) watchNodes(ctx context.Context, query url.Values, version string) (*stream[nodeObject], error) {
	query.Set("resourceVersion", version)
	query.Set("allowWatchBookmarks", "true")
	return watch[nodeObject](ctx, c, nodesPath, query)
}

func watch[T any](ctx context.Context, c *Client, collection string, query url.Values) (*stream[T], error) {
	term := max(jitter(c.timing.watchTerm).Truncate(time.Second), time.Second)
	query.Set("watch", "true")
	query.Set("timeoutSeconds", strconv.Itoa(int(term.Seconds())))

	ctx, cancel := context.WithCancelCause(ctx)
	unanswered := time.AfterFunc(c.timing.request, func() { cancel(timeoutError(c.timing.request)) })
	body, err := c.send(ctx, read(collection, query))
	unanswered.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	stream := &stream[T]{events: make(chan event[T]), cancel: cancel}
	go func() {
		defer close(stream.events)
		defer body.Close()
		// A proxy can answer pings for a server that is gone.
		overdue := time.AfterFunc(term+c.timing.request, func() { cancel(errors.New("the API server has fallen silent")) })
		defer overdue.Stop()
		stream.err = stream.decode(ctx, body)
	}()
	return stream, nil
}

func (s *stream[T]) decode(ctx context.Context, body io.Reader) error {
	limited := &io.LimitedReader{R: body}
	decoder := json.NewDecoder(limited)
	for {
		limited.N = maxAnswerSize
		// The object is a T or a Status, whose "status" fields differ in type.
		var frame struct {
			Type   string          `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if err := decoder.Decode(&frame); errors.Is(err, io.EOF) {
			// When we hang up, the server may still end the answer in order.
			return context.Cause(ctx)
		} else if err != nil {
			return unreadable(ctx, err)
		}
		if frame.Type == "ERROR" {
			var status statusError
			if err := json.Unmarshal(frame.Object, &status); err != nil {
				return unreadable(ctx, err)
			}
			return &status
		}
		event := event[T]{change: frame.Type}
		if err := json.Unmarshal(frame.Object, &event.object); err != nil {
			return unreadable(ctx, err)
		}
		s.events <- event
	}
}

// close returns once the request has ended.
func (s *stream[T]) close() {
	s.cancel(nil)
	for range s.events { //nolint:revive // draining frees the decoder
	}
}
