package cluster

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
)

type configMapObject struct {
	typeMeta
	Data map[string]string `json:"data"`
}

// ConfigMap returns the data of a ConfigMap. The map is nil, with no error, if
// there is no such ConfigMap, and only then.
func (c *Client) ConfigMap(ctx context.Context, namespace, name string) (map[string]string, error) {
	for _, segment := range []string{namespace, name} {
		if segment == "" || len(rest.IsValidPathSegmentName(segment)) > 0 {
			return nil, fmt.Errorf("read ConfigMap %s/%s: %q is not a valid name", namespace, name, segment)
		}
	}
	path := "/api/v1/namespaces/" + namespace + "/configmaps/" + name
	object, err := Call[configMapObject](ctx, c, "ConfigMap", read(path, fromCache()))
	switch {
	case IsNotFound(err):
		return nil, nil //nolint:nilnil // a nil map reads as empty, which suits most callers
	case err != nil:
		return nil, fmt.Errorf("read ConfigMap %s/%s: %w", namespace, name, err)
	case object.Data == nil:
		return map[string]string{}, nil
	}
	return object.Data, nil
}
