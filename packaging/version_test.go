package packaging_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestPackageVersions(t *testing.T) {
	for described, want := range map[string]string{
		"9f53bcd":                 "0~git100.9f53bcd",
		"dev":                     "0~git100.dev",
		"f53bcd9-dirty":           "0~git100.f53bcd9.dirty",
		"v1.2.0-rc.1":             "1.2.0~rc.1",
		"v1.2.0-rc.1-3-g9f53bcd":  "1.2.0~rc.1+git3.9f53bcd",
		"v1.2.0":                  "1.2.0",
		"1.2.0-dirty":             "1.2.0+dirty",
		"v1.2.0-3-g9f53bcd-dirty": "1.2.0+git3.9f53bcd+dirty",
		"v1.2.0 beta":             `VERSION "v1.2.0 beta" may hold only letters, digits and . + -`,
	} {
		out, err := exec.Command("sh", "version.sh", described, "100").CombinedOutput()
		if got := strings.TrimSpace(string(out)); got != want || (err != nil) != strings.HasPrefix(want, "VERSION") {
			t.Errorf("%s: got %q (%v), want %q", described, got, err, want)
		}
	}
}
