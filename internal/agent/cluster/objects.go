package cluster

import (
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

type list[T nodeObject | podObject | leaseObject] struct {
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
