package yamlfile

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

// ParseStream returns the value of each document in a file, whatever its kind.
// The limits hold for all of them together.
func ParseStream(path string, data []byte) ([]*Node, *Error) {
	var tops []*Node
	var all Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var root Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(path, data, err)
		}
		for _, top := range root.Content {
			tops, all.Content = append(tops, top), append(all.Content, top.Content...)
			if top.Kind == yaml.AliasNode {
				all.Content = append(all.Content, top)
			}
		}
	}
	if err := CheckLimits(path, &all); err != nil {
		return nil, err
	}
	return tops, nil
}
