//go:build linux

package apiserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

type process struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

func (s *Server) launch(program string, args ...string) *process {
	s.t.Helper()
	log, err := os.CreateTemp(s.dir, filepath.Base(program)+"-*.log")
	s.must(err)
	defer log.Close()
	p := &process{cmd: exec.Command(program, args...), log: log.Name(), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.Env = []string{"GOGC=200"}
	// A test that times out runs no cleanup.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		// That signal comes when the starting thread ends, so hold on to it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.ended)
		started <- p.cmd.Start()
		_ = p.cmd.Wait() // the log says why it ended
	}()
	s.must(<-started)
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) logTail() []byte {
	text, _ := os.ReadFile(p.log)
	return text[max(0, len(text)-4000):]
}
