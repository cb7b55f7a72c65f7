package unit

import (
	"strconv"
	"strings"
)

const maxNameLength = 255

func validName(name string) bool {
	stem, ok := strings.CutSuffix(name, serviceSuffix)
	return ok && stem != "" && stem[0] != '@' && len(name) <= maxNameLength &&
		!strings.ContainsFunc(stem, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(`:-_.\@`, r) })
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// prefixOf returns "a" for both a.service and a@b.service.
func prefixOf(name string) string {
	prefix, _, _ := strings.Cut(strings.TrimSuffix(name, serviceSuffix), "@")
	return prefix
}

// instanceOf returns "b" for a@b.service.
func instanceOf(name string) string {
	_, instance, _ := strings.Cut(strings.TrimSuffix(name, serviceSuffix), "@")
	return instance
}

func isTemplate(name string) bool { return strings.Contains(name, "@") && instanceOf(name) == "" }

// templateOf returns a@.service for a@b.service, and nothing for other names.
func templateOf(name string) string {
	if instanceOf(name) == "" {
		return ""
	}
	return prefixOf(name) + "@" + serviceSuffix
}

// instantiate fills in a template, and leaves other names alone.
func instantiate(name, instance string) string {
	if !isTemplate(name) {
		return name
	}
	return prefixOf(name) + "@" + instance + serviceSuffix
}

func validAlias(name, target string) bool {
	return name != target && validName(target) && strings.Contains(name, "@") == strings.Contains(target, "@") &&
		(isTemplate(target) || instanceOf(name) == instanceOf(target))
}

// unescapeName undoes systemd-escape.
func unescapeName(name string) string {
	var out []byte
	for i := 0; i < len(name); i++ {
		c := name[i]
		if c == '-' {
			c = '/'
		} else if strings.HasPrefix(name[i:], `\x`) && i+4 <= len(name) {
			if code, err := strconv.ParseUint(name[i+2:i+4], 16, 8); err == nil {
				c, i = byte(code), i+3
			}
		}
		out = append(out, c)
	}
	return string(out)
}
