// Package redact keeps secrets out of what kubemoor prints.
package redact

import (
	"regexp"
	"strings"
	"sync"
)

// Mask stands in for a secret.
const Mask = "********"

// Compiled on first use, to keep start-up short.
var (
	urlLogin   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://)[^/\s"']*@`) })
	assignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\w.-]+)(["']?\s*[=:]\s*|["']?\s+)`)
	})
	value = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'[^']*'|\S)+`)
	})
)

// isSecretName reports whether a flag, key or variable holds a secret itself,
// rather than the path of one.
func isSecretName(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	for _, suffix := range []string{"-file", "-path", "-dir", "-config", "-ttl", "providers"} {
		if strings.HasSuffix(name, suffix) {
			return false
		}
	}
	for _, word := range []string{"token", "passw", "secret", "credential", "-key", "apikey", "-auth", "header", "datastore-endpoint"} {
		if strings.Contains(name, word) {
			return true
		}
	}
	return name == "-t"
}

// Setting returns the value of a flag as it may be shown.
func Setting(name, text string) string {
	if isSecretName(name) && text != "" && text != "true" && text != "false" {
		return Mask
	}
	return Line(text)
}

// Line masks the secrets in a line of a unit, env, YAML or JSON file.
func Line(line string) string {
	var shown strings.Builder
	for {
		match := assignment().FindStringSubmatchIndex(line)
		if match == nil {
			break
		}
		name, separator := line[match[2]:match[3]], line[match[4]:match[5]]
		shown.WriteString(line[:match[1]])
		line = line[match[1]:]
		assigns := strings.ContainsAny(separator, "=:")
		if !isSecretName(name) || !assigns && (name[0] != '-' || strings.HasPrefix(line, "--")) {
			continue
		}
		if secret := value().FindString(line); secret != "" && secret != "true" && secret != "false" {
			shown.WriteString(Mask)
			line = line[len(secret):]
		}
	}
	return urlLogin().ReplaceAllString(shown.String()+line, "${1}"+Mask+"@")
}
