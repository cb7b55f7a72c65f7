package cluster

import (
	"context"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/fields"
)

type objectMeta struct {
	Namespace       string            `json:"namespace"`
	Name            string            `json:"name"`
	UID             string            `json:"uid"`
	ResourceVersion string            `json:"resourceVersion"`
	Created         time.Time         `json:"creationTimestamp"`
	Labels          map[string]string `json:"labels"`
	Annotations     map[string]string `json:"annotations"`
}

type listed interface {
	nodeObject | podObject | leaseObject | daemonSetObject
}

type list[T listed] struct {
	typeMeta
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
		Continue        string `json:"continue"`
	} `json:"metadata"`
	Items []T `json:"items"`
}

// fromCache asks for an answer from the server's watch cache, which spares etcd.
func fromCache() url.Values { return url.Values{"resourceVersion": {"0"}} }

// fromCacheWhere narrows that answer to the objects with one value in a field.
func fromCacheWhere(field, value string) url.Values {
	query := fromCache()
	query.Set("fieldSelector", fields.OneTermEqualSelector(field, value).String())
	return query
}

// listPages converts the items of a list a page at a time, and returns its resource version too.
func listPages[T listed, Item any](ctx context.Context, c *Client, kind, path string, query url.Values, convert func(T) Item) ([]Item, string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timing.pagedList, timeoutError(c.timing.pagedList))
	defer cancel()
	var items []Item
	for {
		page, err := Call[list[T]](ctx, c, kind, read(path, query))
		if err != nil {
			return nil, "", err
		}
		for _, object := range page.Items {
			items = append(items, convert(object))
		}
		if page.Metadata.Continue == "" {
			return items, page.Metadata.ResourceVersion, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}
