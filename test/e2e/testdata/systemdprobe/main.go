// Command systemdprobe runs kubemoor's systemd packages inside a test node, and
// prints their answers as JSON.
//
//	systemdprobe ROOT load UNIT...
//	systemdprobe ROOT reload
//	systemdprobe ROOT restart|status UNIT
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"kubemoor/internal/rootfs"
	"kubemoor/internal/systemd/bus"
	"kubemoor/internal/systemd/unit"
)

// resolved holds bytes, since JSON strings cannot carry invalid UTF-8.
type resolved struct {
	Starts   bool
	Program  string
	Args     [][]byte
	Env      map[string]string
	Problems []string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: systemdprobe ROOT load|reload|restart|status [UNIT...]")
	}
	root, err := rootfs.Open(args[0])
	if err != nil {
		return err
	}
	defer root.Close()
	if args[1] == "load" {
		return load(root.View(), args[2:])
	}

	// Ended before the first call, to show that the connection outlives it.
	connecting, stop := context.WithTimeout(context.Background(), time.Minute)
	conn, err := bus.Connect(connecting, root)
	stop()
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	switch name := args[len(args)-1]; args[1] {
	case "reload":
		return conn.Reload(ctx)
	case "restart":
		return conn.Restart(ctx, name)
	case "status":
		status, err := conn.Status(ctx, name)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(status)
	}
	return fmt.Errorf("unknown command %q", args[1])
}

func load(view *rootfs.View, names []string) error {
	all := map[string]resolved{}
	for _, name := range names {
		service, err := unit.Load(view, name)
		if err != nil {
			all[name] = resolved{Problems: []string{err.Error()}}
			continue
		}
		one := resolved{Starts: true, Program: service.Program, Env: map[string]string{}}
		for _, arg := range service.Args {
			one.Args = append(one.Args, []byte(arg.Text))
		}
		for name, assignment := range service.Env {
			one.Env[name] = assignment.Value
		}
		for _, problem := range service.Problems {
			one.Starts = one.Starts && !problem.StopsUnit
			one.Problems = append(one.Problems, fmt.Sprintf("%s: %s", problem.At, problem.Message))
		}
		all[name] = one
	}
	return json.NewEncoder(os.Stdout).Encode(all)
}
