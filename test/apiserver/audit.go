//go:build linux

package apiserver

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
- {level: None, users: [system:apiserver, ` + adminName + `]}
- {level: Metadata}
`

// Request is one line of the server's audit log.
type Request struct {
	// Verb is as in RBAC: get, list, watch, create, patch and so on.
	Verb string `json:"verb"`
	URI  string `json:"requestURI"`
}

func (s *Server) auditLog() string { return filepath.Join(s.dir, "audit.log") }

// Requests lists what a user other than the admin has asked so far, refused or not.
func (s *Server) Requests(user string) []Request {
	s.t.Helper()
	log, err := os.ReadFile(s.auditLog())
	s.must(err)
	var requests []Request
	for line := range bytes.Lines(log) {
		var event struct {
			Request
			User struct{ Username string }
		}
		// The last line may be half written.
		if json.Unmarshal(line, &event) == nil && event.User.Username == user {
			requests = append(requests, event.Request)
		}
	}
	return requests
}
