package rootfs_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"kubemoor/internal/rootfs/roottest"
)

func TestPathLimitsAreTheKernels(t *testing.T) {
	files := roottest.Files{"/link0": "end"}
	for i := 1; i <= 41; i++ {
		files["/link"+strconv.Itoa(i)] = "-> link" + strconv.Itoa(i-1)
	}
	view := roottest.New(t, files).View()
	for name, want := range map[string]error{
		"/link40": nil, "/link41": syscall.ELOOP, "/absent/nul\x00": syscall.EINVAL, strings.Repeat("/absent", 1<<19): syscall.ENAMETOOLONG,
	} {
		if _, err := view.Resolve(name); !errors.Is(err, want) || err != nil && len(err.Error()) > 200 {
			t.Errorf("%.20q: %.300v, want %v in a short message", name, err, want)
		}
	}
}

// The kernel's RESOLVE_IN_ROOT is the oracle wherever it finds a file.
func FuzzResolve(f *testing.F) {
	f.Add("/dir/sub", "../../../file", "a/../sub/../b")
	f.Add("dir/b", "/a", "a")
	f.Add("../dir/", "/", "/a/b/a/.//b/../file")
	f.Fuzz(func(t *testing.T, first, second, name string) {
		root := roottest.New(t, roottest.Files{"/file": "", "/dir/sub/file": ""})
		// A target that the kernel refuses leaves the link out.
		_ = os.Symlink(first, filepath.Join(root.Dir(), "a"))
		_ = os.Symlink(second, filepath.Join(root.Dir(), "dir/b"))
		physical, err := root.View().Resolve(name)
		if err == nil && physical != filepath.Clean("/"+physical) {
			t.Fatalf("%q resolves to %q", name, physical)
		}
		dir, openErr := os.Open(root.Dir())
		must(t, openErr)
		defer dir.Close()
		fd, kernelErr := unix.Openat2(int(dir.Fd()), name, &unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_IN_ROOT})
		if errors.Is(kernelErr, unix.ENOSYS) {
			t.Fatal("this test needs openat2, from Linux 5.6")
		} else if kernelErr != nil {
			return
		}
		defer unix.Close(fd)
		if want, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd)); err != nil || filepath.Join(root.Dir(), physical) != want {
			t.Errorf("%q resolves to %q, %v; the kernel says %q", name, physical, err, want)
		}
	})
}
