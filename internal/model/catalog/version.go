// Package catalog holds what kubemoor knows about cloud providers and
// Kubernetes versions, as tables, and the rules that read them.
package catalog

import (
	"fmt"
	"strconv"
	"strings"
)

// The tables cover Kubernetes 1.OldestMinor to 1.NewestMinor.
const (
	OldestMinor = 11
	NewestMinor = 37
)

// latestPatch stands for "1.N" given without a patch.
const latestPatch = 1 << 20

// Version is a Kubernetes 1.x release. The zero value means unknown.
type Version struct {
	Minor, Patch int
}

// Minor returns the latest patch release of 1.minor.
func Minor(minor int) Version { return Version{Minor: minor, Patch: latestPatch} }

// ParseVersion reads forms such as 1.33, v1.33.4 and v1.33.4+rke2r1.
func ParseVersion(text string) (Version, error) {
	core := strings.TrimPrefix(strings.TrimSpace(text), "v")
	if suffix := strings.IndexAny(core, "-+~_"); suffix >= 0 {
		core = core[:suffix]
	}
	parts := strings.Split(core, ".")
	if len(parts) == 2 {
		parts = append(parts, strconv.Itoa(latestPatch))
	}
	if len(parts) == 3 && parts[0] == "1" {
		minor, minorErr := strconv.Atoi(parts[1])
		patch, patchErr := strconv.Atoi(parts[2])
		if minorErr == nil && patchErr == nil && minor > 0 && patch <= latestPatch {
			return Version{Minor: minor, Patch: patch}, nil
		}
	}
	return Version{}, fmt.Errorf("%q is not a Kubernetes version such as 1.33.4", text)
}

// Known reports whether v names a release.
func (v Version) Known() bool { return v.Minor != 0 }

// InTables reports whether the tables cover v.
func (v Version) InTables() bool { return v.Minor >= OldestMinor && v.Minor <= NewestMinor }

// Reached reports whether v is 1.minor or later. Minor 0 in a table means "never".
func (v Version) Reached(minor int) bool { return minor != 0 && v.Minor >= minor }

// Before reports whether v is older than other.
func (v Version) Before(other Version) bool {
	return v.Minor < other.Minor || v.Minor == other.Minor && v.Patch < other.Patch
}

func (v Version) String() string {
	switch {
	case !v.Known():
		return "unknown"
	case v.Patch == latestPatch:
		return fmt.Sprintf("1.%d", v.Minor)
	}
	return fmt.Sprintf("1.%d.%d", v.Minor, v.Patch)
}
