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
	// listed holds the paths that bear each name, not yet looked at.
	listed map[string][]string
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
	search := scanSearchPath(view)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(search.listed)), func(name string) bool {
		matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return !matches || isTemplate(name) || len(search.entries(name)) == 0
	})
}

func scanSearchPath(view *rootfs.View) *searchPath {
	search := &searchPath{view: view, dirs: withoutMergedLib(view, unitDirs), listed: map[string][]string{}}
	for _, dir := range search.dirs {
		search.physical = append(search.physical, physicalPath(view, dir))
	}
	// Most do not exist, and each would be searched for several drop-in folders.
	search.dirs = slices.DeleteFunc(search.dirs, func(dir string) bool {
		_, err := view.Stat(dir)
		return rootfs.IsAbsent(err)
	})
	for _, dir := range search.dirs {
		names, _ := view.ReadDir(dir) // systemd skips a folder that it cannot list
		for _, name := range names {
			switch path.Ext(name) {
			case ".wants", ".requires", ".upholds":
				search.wants = append(search.wants, path.Join(dir, name))
			case serviceSuffix:
				search.listed[name] = append(search.listed[name], dir+"/"+name)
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

// entries returns the files of a name that systemd considers, the winner first.
func (s *searchPath) entries(name string) []unitEntry {
	var entries []unitEntry
	for _, file := range s.listed[name] {
		if entry, ok := s.classify(file); ok {
			entries = append(entries, entry)
		}
	}
	return entries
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
		entries := s.entries(name)
		if len(entries) == 0 {
			entries = s.entries(templateOf(name))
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
	isLink := func(file string) bool {
		_, isLink := s.view.Readlink(file)
		return isLink
	}
	for name, files := range s.listed {
		if name = instantiate(name, instanceOf(id)); name != id && slices.ContainsFunc(files, isLink) {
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
