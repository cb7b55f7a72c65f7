package rootfs

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// writerWait is ample for a tool that is saving a file, and bounds the wait for one that never closes it.
const writerWait = time.Second

// awaitWriters waits until nobody has the file open for writing, which is when
// the kernel grants a read lease. Where there are no leases it does not wait.
func awaitWriters(file *os.File) {
	for deadline := time.Now().Add(writerWait); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); !errors.Is(err, unix.EAGAIN) {
			_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing it does the same
			return
		}
	}
}
