package unit

import (
	"maps"
	"path"
	"slices"
	"strings"

	"kubemoor/internal/rootfs"
)

const (
	serviceSuffix = ".service"
	devNull       = "/dev/null"
	maxAliasHops  = 8 // as in systemd
)

// unitDirs is the system manager's search path, highest priority first. Where
// /lib is a folder of its own, systemd is installed there and reads it first.
var unitDirs = []string{
	"/etc/systemd/system.control",
	"/run/systemd/system.control",
	"/run/systemd/transient",
	"/run/systemd/generator.early",
	"/etc/systemd/system",
	"/etc/systemd/system.attached",
	"/run/systemd/system",
	"/run/systemd/system.attached",
	"/run/systemd/generator",
	"/usr/local/lib/systemd/system",
	"/lib/systemd/system",
	"/usr/lib/systemd/system",
	"/run/systemd/generator.late",
}

// searchPath is an index of the service files on a node.
type searchPath struct {
	view *rootfs.View
	dirs []string
	// physical holds the folders with symlinks resolved.
	physical []string
	// entries lists the files of each name, the winner first.
	entries map[string][]unitEntry
	// wants holds the folders whose links enable units.
	wants []string
}

type unitEntry struct {
	path string
	// aliasOf is set for a symlink to another name within the search path.
	aliasOf string
}

// List returns the services whose names match a glob such as "k3s*.service".
func List(view *rootfs.View, pattern string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(scanSearchPath(view).entries)), func(name string) bool {
		matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return !matches || isTemplate(name)
	})
}

func scanSearchPath(view *rootfs.View) *searchPath {
	search := &searchPath{view: view, dirs: withoutMergedLib(view, unitDirs), entries: map[string][]unitEntry{}}
	for _, dir := range search.dirs {
		search.physical = append(search.physical, physicalPath(view, dir))
	}
	for _, dir := range search.dirs {
		names, _ := view.ReadDir(dir) // systemd skips a folder that it cannot list
		for _, name := range names {
			switch path.Ext(name) {
			case ".wants", ".requires", ".upholds":
				search.wants = append(search.wants, path.Join(dir, name))
			case serviceSuffix:
				if entry, ok := search.classify(path.Join(dir, name)); ok {
					search.entries[name] = append(search.entries[name], entry)
				}
			}
		}
	}
	return search
}

// withoutMergedLib drops each folder in /lib that is its twin in /usr/lib.
func withoutMergedLib(view *rootfs.View, dirs []string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		return within(dir, "/lib") && physicalPath(view, dir) == physicalPath(view, "/usr"+dir)
	})
}

func (s *searchPath) classify(file string) (unitEntry, bool) {
	if !validName(path.Base(file)) {
		return unitEntry{}, false
	}
	target, isLink := s.view.Readlink(file)
	if !isLink {
		info, err := s.view.Stat(file)
		return unitEntry{path: file}, err != nil || info.Mode.IsRegular()
	}
	targetDir, targetName := path.Split(target)
	if !path.IsAbs(target) {
		targetDir = path.Dir(file) + "/" + targetDir
	}
	targetDir = physicalPath(s.view, targetDir)
	if !slices.ContainsFunc(s.physical, func(dir string) bool { return within(targetDir, dir) }) {
		return unitEntry{path: file}, true
	}
	// A link to the same name further down the path is as good as no link.
	return unitEntry{path: file, aliasOf: targetName}, validAlias(path.Base(file), targetName)
}

// find follows aliases to the unit's real name and its files, the winner first.
func (s *searchPath) find(name string) (id string, files []unitEntry) {
	for range maxAliasHops {
		entries := s.entries[name]
		if len(entries) == 0 {
			entries = s.entries[templateOf(name)]
		}
		if len(entries) == 0 {
			break
		}
		if entries[0].aliasOf == "" {
			return name, entries
		}
		name = instantiate(entries[0].aliasOf, instanceOf(name))
	}
	return "", nil
}

// names returns id, then its aliases.
func (s *searchPath) names(id string) []string {
	var aliases []string
	for name, entries := range s.entries {
		if name = instantiate(name, instanceOf(id)); entries[0].aliasOf != "" && name != id {
			if target, _ := s.find(name); target == id {
				aliases = append(aliases, name)
			}
		}
	}
	slices.Sort(aliases)
	return append([]string{id}, slices.Compact(aliases)...)
}

func (s *searchPath) enabled(names []string) bool {
	for _, dir := range s.wants {
		for _, name := range names {
			if target, isLink := s.view.Readlink(path.Join(dir, name)); isLink && target != devNull {
				return true
			}
		}
	}
	return false
}

// physicalPath resolves symlinks. A path that cannot be resolved stands for
// itself, and reading it reports why.
func physicalPath(view *rootfs.View, name string) string {
	if physical, err := view.Resolve(name); err == nil {
		return physical
	}
	return name
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }
