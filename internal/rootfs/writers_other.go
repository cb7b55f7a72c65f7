//go:build !linux

package rootfs

import "os"

func awaitWriters(*os.File) {}
