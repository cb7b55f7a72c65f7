//go:build e2e

package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// rest outlasts the daemon's settling delay, so that each edit finds it idle.
	rest    = 50 * time.Millisecond
	spoiled = "KUBELET_EXTRA_ARGS=--max-pods=50\n"
)

type inotify struct {
	fd     int
	buffer []byte
}

func watch(path string, mask uint32) inotify {
	events := inotify{must(unix.InotifyInit1(unix.IN_CLOEXEC)), make([]byte, 1<<16)}
	must(unix.InotifyAddWatch(events.fd, path, mask))
	return events
}

// await reports whether any event came in time, and drops what came.
func (i inotify) await(limit time.Duration) bool {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(i.fd), Events: unix.POLLIN}}, int(limit.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		return must(ready, err) > 0 && must(unix.Read(i.fd, i.buffer)) > 0
	}
}

func (i inotify) awaitQuiet(period time.Duration) {
	for i.await(period) {
		continue
	}
}

// repairs holds seconds until the file was right: from the edit, and from the end
// of any settling delay. Stages holds those from that end to each mark.
type repairs struct {
	Total, Work []float64
	Stages      [][]float64
}

// timeRepairs takes the opening of the intent, which begins each pass, as the end
// of the settling delay. A new file in each of the folders, in turn, marks a stage.
func timeRepairs(count int, file, intent string, folders []string) (result repairs) {
	passes, renames := watch(intent, unix.IN_OPEN), watch(filepath.Dir(file), unix.IN_MOVED_TO)
	var marks []inotify
	for _, folder := range folders {
		marks, result.Stages = append(marks, watch(folder, unix.IN_CREATE)), append(result.Stages, nil)
	}
	for edit := range count {
		passes.awaitQuiet(rest)
		renames.awaitQuiet(0)
		for _, mark := range marks {
			mark.awaitQuiet(0)
		}
		edited := time.Now()
		check(os.WriteFile(file, []byte(spoiled), 0o644))
		if !passes.await(time.Minute) {
			log.Fatalf("edit %d of %s was not noticed", edit, file)
		}
		began := time.Now()
		for i, mark := range marks {
			if !mark.await(time.Minute) {
				log.Fatalf("edit %d of %s made no file in %s", edit, file, folders[i])
			}
			result.Stages[i] = append(result.Stages[i], time.Since(began).Seconds())
		}
		for {
			if !renames.await(time.Minute) {
				log.Fatalf("edit %d of %s was not repaired", edit, file)
			}
			ended := time.Now()
			if bytes.Contains(must(os.ReadFile(file)), []byte("--cloud-provider=external")) {
				result.Total = append(result.Total, ended.Sub(edited).Seconds())
				result.Work = append(result.Work, ended.Sub(began).Seconds())
				break
			}
		}
	}
	return result
}

func restore(file, intent string) {
	wanted, edits := must(os.ReadFile(file)), watch(file, unix.IN_CLOSE_WRITE)
	fmt.Println("watching")
	for edits.await(time.Hour) {
		if bytes.Equal(must(os.ReadFile(file)), wanted) {
			continue
		}
		check(must(os.Open(intent)).Close()) // the mark that timeRepairs waits for
		next := must(os.Create(file + ".new"))
		must(next.Write(wanted))
		check(next.Sync())
		check(next.Close())
		must(unix.InotifyAddWatch(edits.fd, next.Name(), unix.IN_CLOSE_WRITE))
		check(os.Rename(next.Name(), file))
	}
}

// storm takes the files in turn, since the kernel merges equal events that follow
// each other. Its pauses sweep the daemon's delay, so that bursts also hit repairs.
func storm(count int, files []string) {
	const burst = 100
	for i := range count {
		check(os.WriteFile(files[i%len(files)], []byte(spoiled), 0o600))
		if i%burst == 0 {
			time.Sleep(time.Duration(20+i/burst%30) * time.Millisecond)
		}
	}
}
