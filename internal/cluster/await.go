package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/fields"
)

// Await watches one named object of a collection, from its present state on,
// and returns the first state that matches. The object need not exist yet. It
// needs only the right to watch that name. If the server ends the watch in
// order first, matched is false.
func Await[T any](ctx context.Context, c *Client, collection, name string, matches func(T) bool) (object T, matched bool, err error) {
	term := max(jitter(c.timing.watchTerm).Truncate(time.Second), time.Second)
	// A proxy can answer pings for a server that is gone.
	ctx, cancel := context.WithTimeoutCause(ctx, term+c.timing.request, timeoutError(term))
	defer cancel()
	body, err := c.open(ctx, collection, url.Values{
		"watch":          {"true"},
		"fieldSelector":  {fields.OneTermEqualSelector("metadata.name", name).String()},
		"timeoutSeconds": {strconv.Itoa(int(term.Seconds()))},
	})
	if err != nil {
		return object, false, err
	}
	defer body.Close()
	limited := &io.LimitedReader{R: body}
	for decoder := json.NewDecoder(limited); ; {
		limited.N = maxAnswerSize
		var event rawEvent
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return object, false, context.Cause(ctx)
		} else if err != nil {
			return object, false, unreadable(ctx, err)
		}
		var state T
		if err := event.into(&state); err != nil {
			return object, false, err
		}
		if (event.Type == "ADDED" || event.Type == "MODIFIED") && matches(state) {
			return state, true, nil
		}
	}
}

type rawEvent struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

// into decodes the event's object, or returns the refusal that it carries.
func (e rawEvent) into(object any) error {
	if e.Type != "ERROR" {
		return json.Unmarshal(e.Object, object)
	}
	var status statusError
	if err := json.Unmarshal(e.Object, &status); err != nil {
		return err
	}
	return &status
}
