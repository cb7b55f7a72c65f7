//go:build e2e

package releases

import (
	"io"
	"net"
	"net/http"
)

const mockAPIAddress = "127.0.0.1:8080"

// mockAPI is as much of an API server as a controller manager up to 1.30 wants
// to see before it looks at its cloud provider.
var mockAPI = map[string]string{
	"/healthz": "ok",
	"/api":     `{"kind":"APIVersions","versions":["v1"]}`,
	"/apis":    `{"kind":"APIGroupList","groups":[]}`,
	"/api/v1":  `{"kind":"APIResourceList","groupVersion":"v1","resources":[{"name":"nodes","kind":"Node"}]}`,
}

// serveMockAPI listens in the network namespace of the calling thread.
func serveMockAPI() (stop func(), err error) {
	listener, err := net.Listen("tcp", mockAPIAddress)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, known := mockAPI[r.URL.Path]
		if !known {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body) // the client may have been killed
	})}
	go func() { _ = server.Serve(listener) }() // it only ends by being closed
	return func() { _ = server.Close() }, nil
}
