package envfile

import (
	"strings"

	"kubemoor/internal/systemd/source"
)

// scanner walks the bytes of file from pos to end.
type scanner struct {
	file             *source.File
	pos, end         int
	commentsContinue bool
	// openQuote is the offset of a quote that was still open at the end, or 0.
	openQuote int
}

// entry is a line that is no comment, before its name has been checked.
type entry struct {
	Assignment
	hasValue bool
}

func (s *scanner) peek() byte { return s.file.Data[s.pos] }

// A lone CR ends a line too, so a backslash before CRLF continues nothing.
func (s *scanner) atLineEnd() bool { return s.pos == s.end || s.peek() == '\n' || s.peek() == '\r' }

// skipSpace reports whether anything is left.
func (s *scanner) skipSpace() bool {
	for s.pos < s.end && source.IsSpace(s.peek()) {
		s.pos++
	}
	return s.pos < s.end
}

// skipComment reports whether there was one.
func (s *scanner) skipComment() bool {
	if s.peek() != '#' && s.peek() != ';' {
		return false
	}
	for ; !s.atLineEnd(); s.pos++ {
		if s.commentsContinue && s.peek() == '\\' && s.pos+1 < s.end {
			s.pos++
		}
	}
	return true
}

func (s *scanner) entry() entry {
	start := s.pos
	s.pos++ // the first byte belongs to the name even if it is "="
	for !s.atLineEnd() && s.peek() != '=' {
		s.pos++
	}
	found := entry{Assignment: Assignment{Start: start, Name: strings.TrimRight(s.file.Data[start:s.pos], source.Whitespace)}}
	if s.atLineEnd() {
		found.Written = source.Span{Start: s.pos, End: s.pos}
		return found
	}
	s.pos++
	found.hasValue = true
	found.Value, found.Written = s.value()
	return found
}

// value reads any number of quoted parts, then at most one bare part.
func (s *scanner) value() (source.Text, source.Span) {
	var value source.Builder
	written := source.Span{Start: s.pos, End: s.pos}
	for !s.atLineEnd() {
		if source.IsSpace(s.peek()) {
			s.pos++
			continue
		}
		if written.Start == written.End {
			written.Start = s.pos
		}
		if s.peek() != '"' && s.peek() != '\'' {
			var length int
			length, written.End = s.bare(&value)
			return value.Text(s.file).Slice(0, length), written
		}
		s.quoted(&value)
		written.End = s.pos
	}
	return value.Text(s.file), written
}

// bare reads to the end of the line. It returns the length of the value and the
// offset of its end, both without trailing blanks.
func (s *scanner) bare(value *source.Builder) (length, end int) {
	for !s.atLineEnd() {
		c := s.peek()
		switch {
		case c != '\\':
			s.take(value, 1)
		case s.pos+1 == s.end:
			s.pos++
		case s.file.Data[s.pos+1] == '\n' || s.file.Data[s.pos+1] == '\r':
			s.pos += 2
		default:
			s.take(value, 2)
		}
		if !source.IsSpace(c) {
			length, end = value.Len(), s.pos
		}
	}
	return length, end
}

func (s *scanner) quoted(value *source.Builder) {
	quote, start := s.peek(), s.pos
	for s.pos++; s.pos < s.end; {
		switch c := s.peek(); {
		case c == quote:
			s.pos++
			return
		case c != '\\' || quote == '\'':
			s.take(value, 1)
		case s.pos+1 == s.end:
			s.pos++
		case s.file.Data[s.pos+1] == '\n':
			s.pos += 2
		case strings.IndexByte("\"\\`$", s.file.Data[s.pos+1]) >= 0:
			s.take(value, 2)
		default:
			s.take(value, 1)
		}
	}
	s.openQuote = start
}

// take consumes width bytes, which stand for the last of them.
func (s *scanner) take(value *source.Builder, width int) {
	s.pos += width
	value.Add(s.file.Data[s.pos-1:s.pos], source.Span{Start: s.pos - width, End: s.pos})
}
