package yamlfile

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"kubemoor/internal/rootfs"
)

// The limits are far above any real file. Within them, writing every alias out
// is cheap, so a reader may follow aliases freely or hand the file to a library.
const (
	maxDepth       = 100
	maxAliasValues = 100_000
	maxAliasBytes  = rootfs.MaxFileSize
)

// ErrLimit marks an Error about nesting or aliases.
var ErrLimit = errors.New("beyond a limit")

func tooDeep() string {
	return fmt.Sprintf("it nests deeper than the limit of %d levels, or an alias contains itself", maxDepth)
}

// CheckLimits refuses a document that nests too deep, or whose aliases stand for
// too much. Parse calls it; so must whoever runs the parser themselves.
func CheckLimits(path string, top *Node) *Error {
	var aliased expansion
	if node, cause := aliased.walk(top, 0, nil); cause != "" {
		return &Error{At: rootfs.Place{Path: path, Line: node.Line}, Cause: cause, err: ErrLimit}
	}
	return nil
}

// ExceedsLimits vets a file that a library will parse, and leaves any other fault to that.
func ExceedsLimits(path string, data []byte) error {
	if _, err := Parse(path, data); err != nil && errors.Is(err, ErrLimit) {
		return err
	}
	return nil
}

// expansion counts what aliases add to a document.
type expansion struct{ values, bytes int }

// walk returns where a limit is passed. alias is the outermost one that led to node.
func (e *expansion) walk(node *Node, depth int, alias *Node) (at *Node, cause string) {
	if alias == nil && node.Kind == yaml.AliasNode {
		alias = node
	}
	at, node = node, Follow(node)
	if alias != nil {
		at, e.values, e.bytes = alias, e.values+1, e.bytes+len(node.Value)
	}
	switch {
	case depth > maxDepth:
		return at, tooDeep()
	case e.values > maxAliasValues || e.bytes > maxAliasBytes:
		return at, fmt.Sprintf("its aliases expand to more than the limit of %d values or %d MiB", maxAliasValues, maxAliasBytes>>20)
	}
	for _, child := range node.Content {
		if at, cause = e.walk(child, depth+1, alias); cause != "" {
			return at, cause
		}
	}
	return nil, ""
}
