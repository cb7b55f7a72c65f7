package cloudconfig

import (
	"bytes"
	"encoding/json"
	"errors"

	"kubemoor/internal/format/yamlfile"
)

// checkAzureEnvironment checks Azure Stack Hub's endpoints. Unlike azure.json,
// this file must be strict JSON.
func (c *checker) checkAzureEnvironment(f file) {
	var endpoints struct {
		Name              string `json:"name"`
		ResourceManager   string `json:"resourceManagerEndpoint"`
		ActiveDirectory   string `json:"activeDirectoryEndpoint"`
		ServiceManagement string `json:"serviceManagementEndpoint"`
		TokenAudience     string `json:"tokenAudience"`
	}
	if err := json.Unmarshal(f.data, &endpoints); err != nil {
		c.jsonError(f, err)
		return
	}
	positions := azureFile{file: f}
	if parsed, err := yamlfile.Parse(f.path, f.data); err == nil {
		positions.entries = entries(parsed.Top)
	}
	c.requireAzure(failure, positions, "resourceManagerEndpoint", endpoints.ResourceManager)
	c.checkURL(failure, setting{key: "resourceManagerEndpoint", value: endpoints.ResourceManager, at: positions.at("resourceManagerEndpoint")})
	// A managed identity can do without the rest.
	c.requireAzure(warning, positions, "activeDirectoryEndpoint", endpoints.ActiveDirectory)
	c.checkURL(warning, setting{key: "activeDirectoryEndpoint", value: endpoints.ActiveDirectory, at: positions.at("activeDirectoryEndpoint")})
	if c.req.InTree {
		c.requireAzure(warning, positions, "serviceManagementEndpoint", endpoints.ServiceManagement)
	} else {
		c.requireAzure(warning, positions, "tokenAudience", endpoints.TokenAudience)
	}
}

func (c *checker) jsonError(f file, err error) {
	lineAt := func(offset int64) int {
		return 1 + bytes.Count(f.data[:max(0, min(int(offset)-1, len(f.data)))], []byte("\n"))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		c.jsonTypeError(f.line(lineAt(mismatch.Offset)), mismatch)
		return
	}
	at := f.whole()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at.Line = lineAt(syntax.Offset)
	}
	cause, fix := "is not valid JSON", "Check the quotes and commas. JSON has no comments and no trailing comma."
	if fault := encodingFault(f.data); fault != "" {
		cause, fix = fault, saveAsUTF8
	} else if len(bytes.TrimSpace(f.data)) == 0 {
		cause, fix = "is empty", "Restore the file."
	}
	c.invalid(failure, at, "the provider cannot parse this file: it "+cause, fix)
}
