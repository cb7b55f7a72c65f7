//go:build linux

package apiserver

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

func (s *Server) newAdminClient() *http.Client {
	config, err := clientcmd.BuildConfigFromFlags("", s.Admin)
	s.must(err)
	config.Timeout = time.Minute
	client, err := rest.HTTPClientFor(config)
	s.must(err)
	return client
}

// Do makes one request as the admin, at a fraction of kubectl's cost. The body
// is YAML or JSON; that of a PATCH is a JSON merge patch.
func (s *Server) Do(method, path, body string) ([]byte, error) {
	var content []byte
	if body != "" {
		var err error
		if content, err = yaml.YAMLToJSON([]byte(body)); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequest(method, s.URL+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := s.admin.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

// Command returns kubectl as the admin, for a test that expects failure or feeds input.
func (s *Server) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, "kubectl"), args...)
	cmd.Env = []string{"KUBECONFIG=" + s.Admin, "HOME=" + s.dir}
	return cmd
}

// Kubectl runs kubectl as the admin and returns its output. A failure ends the test.
func (s *Server) Kubectl(args ...string) string {
	s.t.Helper()
	return s.output(s.Command(args...))
}

// Apply applies manifests as the admin. A failure ends the test.
func (s *Server) Apply(manifests string) {
	s.t.Helper()
	cmd := s.Command("apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
	cmd.Stdin = strings.NewReader(manifests)
	s.output(cmd)
}

func (s *Server) output(cmd *exec.Cmd) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("kubectl %s: %v\n%s", strings.Join(cmd.Args[1:], " "), err, &stderr)
	}
	return string(out)
}
