package rootfs

import "strconv"

// Place is a line in one of the node's files. Line 0 means the whole file.
type Place struct {
	Path string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.Path
	}
	return p.Path + ":" + strconv.Itoa(p.Line)
}

// MarshalText writes the place as PATH or PATH:LINE.
func (p Place) MarshalText() ([]byte, error) { return []byte(p.String()), nil }
