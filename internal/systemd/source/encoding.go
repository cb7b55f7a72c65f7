package source

import (
	"strings"
	"unicode/utf8"
)

// BOM is the UTF-8 byte order mark that some Windows editors put first.
const BOM = "\xef\xbb\xbf"

// ValidUTF8 applies systemd's test, which also rejects Unicode's noncharacters.
func ValidUTF8(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !ValidRune(r) })
}

// ValidRune reports whether systemd takes r for a character.
func ValidRune(r rune) bool {
	return utf8.ValidRune(r) && (r < 0xFDD0 || r > 0xFDEF) && r&0xFFFE != 0xFFFE
}

// IsUTF16 guesses from the first bytes whether the file is UTF-16.
func (f *File) IsUTF16() bool {
	data := f.Data
	if strings.HasPrefix(data, "\xff\xfe") || strings.HasPrefix(data, "\xfe\xff") {
		return strings.Contains(data, "\x00")
	}
	return len(data) >= 4 && (data[0] == 0) == (data[2] == 0) && (data[1] == 0) == (data[3] == 0) &&
		(data[0] == 0) != (data[1] == 0)
}

// Legible returns the file without NUL bytes or a UTF-16 byte order mark. For
// ASCII text that is what the author saw, on the same lines. It serves to tell
// what was meant, never to edit.
func (f *File) Legible() *File {
	data := strings.TrimPrefix(strings.TrimPrefix(f.Data, "\xff\xfe"), "\xfe\xff")
	return NewFile(f.Path, strings.ReplaceAll(data, "\x00", ""))
}
