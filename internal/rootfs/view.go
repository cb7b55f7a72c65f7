package rootfs

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// MaxFileSize is far above any real unit, manifest or CA bundle.
	MaxFileSize = 4 << 20
	maxSymlinks = 40 // as in Linux
)

// ErrTooLarge marks a file above MaxFileSize.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxFileSize>>20)

// View is one look at the root. It reads each file once, so its answers agree
// with each other, and it remembers what it was asked (see Inputs). Writes stay
// in memory (see Fork). A View is not safe for concurrent use.
type View struct {
	root  *Root
	seen  *seen
	draft map[string]draftFile
}

// seen holds the disk's answers by physical path; forks share it.
type seen struct {
	entries  map[string]result[Info]
	contents map[string]result[[]byte]
	listings map[string]result[[]string]
}

type result[T []byte | []string | Info] struct {
	value T
	err   error
}

// Info describes a file.
type Info struct {
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	target  string
	// inode tells a replacement from the file that it replaced, where size and time agree.
	inode uint64
}

// View starts a fresh look at the root.
func (r *Root) View() *View {
	return &View{root: r, draft: map[string]draftFile{}, seen: &seen{
		entries:  map[string]result[Info]{},
		contents: map[string]result[[]byte]{},
		listings: map[string]result[[]string]{},
	}}
}

// Root returns the root that the view looks at.
func (v *View) Root() *Root { return v.root }

// Resolve returns the physical path: name with every symlink followed. The
// file need not exist. A link to /dev/null resolves to "/dev/null".
func (v *View) Resolve(name string) (string, error) {
	current, pending, links := "/", strings.Split(name, "/"), 0
	for len(pending) > 0 {
		next := path.Join(current, pending[0])
		pending = pending[1:]
		if next == current {
			continue
		}
		info, err := v.lstat(next)
		if err != nil && !IsAbsent(err) {
			return "", pathError("resolve", name, err)
		}
		if err != nil || info.Mode&fs.ModeSymlink == 0 {
			current = next
			continue
		}
		if links++; links > maxSymlinks {
			return "", pathError("resolve", name, syscall.ELOOP)
		}
		if path.IsAbs(info.target) {
			current = "/"
		}
		pending = append(strings.Split(info.target, "/"), pending...)
	}
	return current, nil
}

// Stat describes the file that name leads to.
func (v *View) Stat(name string) (Info, error) {
	physical, err := v.Resolve(name)
	if err != nil {
		return Info{}, err
	}
	info, err := v.lstat(physical)
	if err != nil {
		return Info{}, pathError("stat", name, err)
	}
	return info, nil
}

// Exists reports whether name leads to anything.
func (v *View) Exists(name string) bool {
	_, err := v.Stat(name)
	return err == nil
}

// Readlink returns the target of name, and whether name is a symlink at all.
func (v *View) Readlink(name string) (string, bool) {
	dir, err := v.Resolve(path.Dir(name))
	if err != nil {
		return "", false
	}
	info, err := v.lstat(path.Join(dir, path.Base(name)))
	return info.target, err == nil && info.Mode&fs.ModeSymlink != 0
}

// ReadFile returns a regular file's bytes, which the caller must not modify.
func (v *View) ReadFile(name string) ([]byte, error) {
	physical, err := v.Resolve(name)
	if err != nil {
		return nil, err
	}
	if file, drafted := v.draft[physical]; drafted {
		if file.removed {
			return nil, pathError("read", name, fs.ErrNotExist)
		}
		return file.data, nil
	}
	data, err := v.readDisk(physical)
	if err != nil {
		return nil, pathError("read", name, err)
	}
	return data, nil
}

// ReadDir returns the names in a folder in byte order.
func (v *View) ReadDir(name string) ([]string, error) {
	physical, err := v.Resolve(name)
	if err != nil {
		return nil, err
	}
	names, err := remember(v.seen.listings, physical, v.root.list)
	if err != nil && (!IsAbsent(err) || !v.draftsBelow(physical)) {
		return nil, pathError("list", name, err)
	}
	return v.withDrafts(physical, names), nil
}

// Glob returns the paths that match a shell pattern, in byte order. As in a
// shell, a wildcard does not match a leading dot.
func (v *View) Glob(pattern string) []string {
	matches := []string{"/"}
	for part := range strings.SplitSeq(strings.Trim(pattern, "/"), "/") {
		var next []string
		for _, dir := range matches {
			next = append(next, v.globIn(dir, part)...)
		}
		matches = next
	}
	return matches
}

func (v *View) globIn(dir, pattern string) []string {
	if !strings.ContainsAny(pattern, `*?[\`) {
		if name := path.Join(dir, pattern); v.Exists(name) {
			return []string{name}
		}
		return nil
	}
	names, _ := v.ReadDir(dir) // an unreadable folder matches nothing
	var matches []string
	for _, name := range names {
		hidden := name[0] == '.' && pattern[0] != '.'
		if ok, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name); ok && !hidden {
			matches = append(matches, path.Join(dir, name))
		}
	}
	return matches
}

func (v *View) lstat(physical string) (Info, error) {
	if file, drafted := v.draft[physical]; drafted {
		if file.removed {
			return Info{}, fs.ErrNotExist
		}
		return Info{Mode: file.mode, Size: int64(len(file.data))}, nil
	}
	info, err := remember(v.seen.entries, physical, v.root.lstat)
	if IsAbsent(err) && v.draftsBelow(physical) {
		return Info{Mode: fs.ModeDir | 0o755}, nil
	}
	return info, err
}

func (v *View) readDisk(physical string) ([]byte, error) {
	return remember(v.seen.contents, physical, v.root.read)
}

func remember[T []byte | []string | Info](cache map[string]result[T], key string, load func(string) (T, error)) (T, error) {
	known, ok := cache[key]
	if !ok {
		known.value, known.err = load(key)
		cache[key] = known
	}
	return known.value, known.err
}

func (r *Root) lstat(physical string) (Info, error) {
	name := filepath.Join(r.dir, physical)
	stat, err := os.Lstat(name)
	if err != nil {
		return Info{}, err
	}
	info := Info{Mode: stat.Mode(), Size: stat.Size(), ModTime: stat.ModTime()}
	if raw, ok := stat.Sys().(*syscall.Stat_t); ok {
		info.inode = raw.Ino
	}
	if info.Mode&fs.ModeSymlink != 0 {
		info.target, err = os.Readlink(name)
	}
	return info, err
}

func (r *Root) read(physical string) ([]byte, error) {
	file, err := r.openRegular(physical)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, ErrTooLarge
	}
	return data, err
}

func (r *Root) list(physical string) ([]string, error) {
	dir, err := r.jail.OpenFile(relative(physical), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}
