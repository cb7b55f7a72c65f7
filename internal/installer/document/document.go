// Package document reads installers' YAML and JSON files, templates included,
// and edits them in place: comments, order, quoting, line ends, encoding and
// placeholders stay as they are.
//
// Values are yamlfile nodes, so yamlfile.Text, Items, Pairs and the like read
// them. A path names a value from a document's top; a list item is named by its
// index, as in "pools", "0", "name".
//
// Every edit parses the file again. Documents stay valid, but nodes fetched
// before it do not. An edit that cannot be made safely changes nothing, and
// File.Err tells why, so a caller need not check each one.
package document

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/rootfs"
)

// Node is a value in a file.
type Node = yamlfile.Node

// File is a parsed file.
type File struct {
	// Name is the file as the user gave it.
	Name string
	// Documents are its top-level mappings. A List kind gives its items instead.
	Documents []*Document
	// Conditional is set if whole lines are template directives, so that the
	// finished file may hold more or fewer keys than this one shows.
	Conditional bool

	text     string
	masked   string
	encoding encoding
	roots    []*Node
	views    []*Document
	err      error
}

// Document is one object in a file.
type Document struct {
	File *File
	Top  *Node
	// A view made by Within finds its Top again after each edit.
	outer *Document
	path  []string
}

// Within returns the mapping at a path as a document of its own.
func (d *Document) Within(path ...string) *Document {
	view := &Document{File: d.File, outer: d, path: path}
	view.refresh()
	d.File.views = append(d.File.views, view)
	return view
}

func (d *Document) refresh() {
	if d.Top = d.outer.Get(d.path...); d.Top == nil {
		d.Top = &Node{Kind: yaml.MappingNode, Line: d.outer.Top.Line}
	}
}

// SyntaxError is a file that is neither YAML nor JSON. It never quotes the file.
type SyntaxError struct {
	At    rootfs.Place
	Cause string
}

func (e *SyntaxError) Error() string { return e.At.String() + ": " + e.Cause }

// Parse reads a file. Its error is a *SyntaxError.
func Parse(name string, data []byte) (*File, error) {
	text, saved := decode(data)
	file := &File{Name: name, encoding: saved}
	if err := file.load(text); err != nil {
		return nil, err
	}
	return file, nil
}

// Text returns a file's bytes as UTF-8 without a byte order mark.
func Text(data []byte) string {
	text, _ := decode(data)
	return text
}

// load takes text as the file's content, unless it does not parse.
func (f *File) load(text string) error {
	masked, conditional := maskPlaceholders(text), false
	roots, err := parseStream(masked)
	if err != nil {
		masked, conditional = maskPlaceholders(hideDirectives(text)), true
		var again error
		if roots, again = parseStream(masked); again != nil {
			return syntaxError(f.Name, err)
		}
	}
	f.text, f.masked, f.roots, f.Conditional = text, masked, roots, conditional
	var documents []*Document
	for _, root := range roots {
		unmask(root)
		for _, top := range objects(root.Content[0]) {
			document := &Document{File: f}
			if len(documents) < len(f.Documents) {
				document = f.Documents[len(documents)]
			}
			document.Top = top
			documents = append(documents, document)
		}
	}
	f.Documents = documents
	for _, view := range f.views {
		view.refresh()
	}
	return nil
}

func parseStream(text string) ([]*Node, error) {
	var roots []*Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		root := &Node{}
		if err := decoder.Decode(root); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if len(root.Content) > 0 {
			roots = append(roots, root)
		}
	}
}

// objects opens a List kind or a bare list, and drops what is no mapping.
func objects(top *Node) []*Node {
	list := top
	if items := yamlfile.Get(top, "items"); items != nil && strings.HasSuffix(yamlfile.Text(yamlfile.Get(top, "kind")), "List") {
		list = items
	} else if top.Kind == yaml.MappingNode {
		return []*Node{top}
	}
	var found []*Node
	for _, item := range list.Content {
		if item.Kind == yaml.MappingNode {
			found = append(found, item)
		}
	}
	return found
}

func syntaxError(name string, err error) error {
	at, cause := rootfs.Place{Path: name, Line: 1}, strings.TrimPrefix(err.Error(), "yaml: ")
	if _, scanErr := fmt.Sscanf(cause, "line %d:", &at.Line); scanErr == nil {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	if strings.Contains(cause, "anchor '") { // it would quote what may be a password
		at.Line, cause = 0, `a value starts with "*" but names no anchor; quote it`
	}
	return &SyntaxError{At: at, Cause: "not valid YAML or JSON: " + cause}
}

// Bytes returns the file with its edits, in the encoding that it came in.
func (f *File) Bytes() []byte { return f.encoding.encode(f.text) }

// Text returns the file with its edits, as UTF-8.
func (f *File) Text() string { return f.text }

// Err returns why the first edit that failed did so.
func (f *File) Err() error { return f.err }

// IsJSON reports whether the file is written as JSON.
func (f *File) IsJSON() bool {
	first := strings.TrimLeft(f.masked, blanks)
	return len(first) > 0 && (first[0] == '{' || first[0] == '[')
}

// Get returns the value at a path, or nil.
func (d *Document) Get(path ...string) *Node { return Get(d.Top, path...) }

// Text returns the scalar at a path, or "".
func (d *Document) Text(path ...string) string { return yamlfile.Text(d.Get(path...)) }

// At returns the line of a node, or the document's first line for nil.
func (d *Document) At(node *Node) rootfs.Place {
	if node == nil {
		node = d.Top
	}
	return rootfs.Place{Path: d.File.Name, Line: node.Line}
}

// Place returns the line of a path's last key, or of the last part that exists.
func (d *Document) Place(path ...string) rootfs.Place {
	at, node := d.Top, d.Top
	for _, step := range path {
		pair, found := child(node, step)
		if !found {
			break
		}
		if at, node = pair.Key, pair.Value; at == nil {
			at = node
		}
	}
	return d.At(at)
}

// Get returns the value at a path below node, or nil.
func Get(node *Node, path ...string) *Node {
	for _, step := range path {
		pair, _ := child(node, step)
		node = pair.Value
	}
	return node
}

// child takes one step down. A list item has no key.
func child(node *Node, step string) (yamlfile.Pair, bool) {
	if !yamlfile.IsList(node) {
		return yamlfile.Lookup(node, step)
	}
	items := yamlfile.Items(node)
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
		return yamlfile.Pair{Value: items[i]}, true
	}
	return yamlfile.Pair{}, false
}
