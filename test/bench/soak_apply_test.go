//go:build e2e

package bench

import (
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// killer ends apply before its time. Each method reports whether the kill came in time.
type killer struct {
	t      *testing.T
	killat string
}

func (k killer) atStep(root tree, step int) bool {
	cmd := exec.Command(k.killat, append([]string{strconv.Itoa(step)}, root.command("apply")...)...)
	out, err := cmd.CombinedOutput()
	if err != nil && cmd.ProcessState.ExitCode() != 137 {
		k.t.Fatalf("apply, to be killed at step %d: %v\n%s", step, err, out)
	}
	return err != nil
}

func (k killer) after(root tree, delay time.Duration) bool {
	command := root.command("apply")
	cmd := exec.Command(command[0], command[1:]...)
	check(k.t, cmd.Start())
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop() // it may have ended
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() > 0 {
		k.t.Fatalf("apply, to be killed after %v: %v", delay, err)
	}
	return err != nil
}

// filesToChange make apply edit a file, replace one, and create one in new folders.
func filesToChange() map[string]string {
	files := workerFiles()
	files[cloudConfig] = "[Global]\nauth-url=https://old.invalid/v3\n"
	files[intentFile] += "files: [{path: /etc/site/new/token, fromFile: token}]\n"
	files["/etc/kubemoor/token"] = "made up\n"
	return files
}

func TestSoakKills(t *testing.T) {
	t.Parallel()
	kill, random := killer{t, buildProgram(t, "../e2e/testdata/killat")}, rand.New(rand.NewPCG(1, 2))
	files := filesToChange()
	sample := newTree(t, files)
	allOld, began := sample.read(t), time.Now()
	output(t, sample.command("apply")...)
	duration, allNew := time.Since(began), sample.read(t)
	steps := 8
	for kill.atStep(newTree(t, files), steps) {
		steps += 8
	}

	kills, mixed := 0, 0
	for round, wanted := 0, size(1000, 30); kills < wanted; round++ {
		root := newTree(t, files)
		// A second or third kill lands in the recovery from the one before.
		for range min(1+random.IntN(3), wanted-kills) {
			step, delay := 1+random.IntN(steps), time.Duration(random.Float64()*float64(duration))
			if byTime := round%4 == 3; byTime && !kill.after(root, delay) || !byTime && !kill.atStep(root, step) {
				break
			}
			kills++
			if isMixed(t, round, root.read(t), allOld, allNew) {
				mixed++
			}
		}
		for _, next := range []struct {
			command string
			want    map[string]string
		}{{"apply", allNew}, {"uninstall", allOld}} {
			output(t, root.command(next.command)...)
			if diff := cmp.Diff(next.want, root.read(t)); diff != "" {
				t.Fatalf("round %d: %s after the kills leaves (-want +got):\n%s", round, next.command, diff)
			}
		}
		check(t, os.RemoveAll(string(root)))
	}
	if mixed == 0 {
		t.Error("no kill came in the middle of the change")
	}
	t.Logf("%d kills left no torn or lost file; %d left old and new files side by side, and all were recovered from", kills, mixed)
}

// isMixed requires each file to be wholly old or wholly new, and reports whether there are both.
func isMixed(t *testing.T, round int, left, allOld, allNew map[string]string) bool {
	t.Helper()
	maps.DeleteFunc(left, func(name, _ string) bool { return allNew[name] == "" }) // temporary files, which recovery must remove
	for name := range allNew {
		if left[name] != allOld[name] && left[name] != allNew[name] {
			t.Fatalf("round %d: a kill leaves %s torn or lost: %q", round, name, left[name])
		}
	}
	return !maps.Equal(left, allOld) && !maps.Equal(left, allNew)
}

func TestSoakTwoAtOnce(t *testing.T) {
	t.Parallel()
	files := filesToChange()
	sample := newTree(t, files)
	allOld := sample.read(t)
	output(t, sample.command("apply")...)
	allNew, random := sample.read(t), rand.New(rand.NewPCG(3, 4))
	for round := range size(300, 10) {
		root, delay := newTree(t, files), time.Duration(random.IntN(3)*random.IntN(10))*time.Millisecond
		var applies sync.WaitGroup
		for i := range 2 {
			applies.Go(func() {
				time.Sleep(time.Duration(i) * delay)
				command := root.command("apply")
				if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
					t.Errorf("round %d, %v apart: %v\n%s", round, delay, err, out)
				}
			})
		}
		applies.Wait()
		applied := root.read(t)
		// One rollback undoes it all only if the change was made once.
		output(t, root.command("rollback")...)
		if diff := cmp.Diff(allNew, applied) + cmp.Diff(allOld, root.read(t)); diff != "" {
			t.Fatalf("round %d, %v apart (-want +got):\n%s", round, delay, diff)
		}
		check(t, os.RemoveAll(string(root)))
	}
}
