package cloudconfig

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	byteOrderMark = "\ufeff"
	saveAsUTF8    = "Save the file as UTF-8 without a byte order mark, with LF or CRLF line ends."
)

// utf16Order returns the byte order of UTF-16 text that starts with a byte
// order mark or with ASCII, and nil for anything else.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

// asUTF8 returns the text that an editor would show.
func asUTF8(data []byte) []byte {
	if order := utf16Order(data); order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	return bytes.TrimPrefix(data, []byte(byteOrderMark))
}

// encodingFault completes "the file ..." with what an editor hides, or is "".
func encodingFault(data []byte) string {
	switch {
	case utf16Order(data) != nil:
		return "is saved as UTF-16"
	case bytes.HasPrefix(data, []byte(byteOrderMark)):
		return "starts with a byte order mark"
	case bytes.IndexByte(data, 0) >= 0:
		return "holds NUL bytes"
	case !utf8.Valid(data):
		return "is not valid UTF-8"
	case hasOnlyCRLineEnds(data):
		return "ends its lines with CR alone"
	}
	return ""
}

func hasOnlyCRLineEnds(data []byte) bool {
	data = bytes.TrimSpace(data)
	return bytes.IndexByte(data, '\r') >= 0 && bytes.IndexByte(data, '\n') < 0
}
