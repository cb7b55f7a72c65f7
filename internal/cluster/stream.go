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

// nodeStream is one watch request.
type nodeStream struct {
	// events closes when the watch ends. Then err is nil if it ended in order.
	events chan nodeEvent
	err    error
	cancel context.CancelCauseFunc
}

type nodeEvent struct {
	// change is ADDED, MODIFIED, DELETED or BOOKMARK.
	change string
	object nodeObject
}

// watchNode streams the changes to this node's Node after a resource version.
func (c *Client) watchNode(ctx context.Context, version string) (*nodeStream, error) {
	return c.watchNodes(ctx, fromCacheWhere("metadata.name", c.nodeName), version)
}

func (c *Client) watchNodes(ctx context.Context, query url.Values, version string) (*nodeStream, error) {
	term := max(jitter(c.timing.watchTerm).Truncate(time.Second), time.Second)
	query.Set("resourceVersion", version)
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("timeoutSeconds", strconv.Itoa(int(term.Seconds())))

	ctx, cancel := context.WithCancelCause(ctx)
	unanswered := time.AfterFunc(c.timing.request, func() { cancel(timeoutError(c.timing.request)) })
	body, err := c.open(ctx, nodesPath, query)
	unanswered.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	stream := &nodeStream{events: make(chan nodeEvent), cancel: cancel}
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

func (s *nodeStream) decode(ctx context.Context, body io.Reader) error {
	limited := &io.LimitedReader{R: body}
	decoder := json.NewDecoder(limited)
	for {
		limited.N = maxAnswerSize
		// The object is a Node or a Status, whose "status" fields differ in type.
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
		event := nodeEvent{change: frame.Type}
		if err := json.Unmarshal(frame.Object, &event.object); err != nil {
			return unreadable(ctx, err)
		}
		s.events <- event
	}
}

// close returns once the request has ended.
func (s *nodeStream) close() {
	s.cancel(nil)
	for range s.events { //nolint:revive // draining frees the decoder
	}
}
