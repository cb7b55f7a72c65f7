package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
)

// export starts the HTTP endpoints, and returns a function that ends them.
func (d *daemon) export(context.Context) (stop func(), err error) {
	if d.Listen == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", d.Listen)
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", d.metrics.Handler())
	mux.Handle("GET /healthz", probe(d.pulse.isAlive, "the reconcile loop has stalled"))
	// A sick node is what the agent is for, so findings never make it unready.
	mux.Handle("GET /readyz", probe(d.pulse.isReady.Load, "the node has not been looked at yet"))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			d.Log.Error("serving metrics failed", zap.Error(err))
		}
	}()
	d.Log.Info("serving metrics", zap.Stringer("address", listener.Addr()))
	return func() { _ = server.Close() }, nil
}

func probe(isFine func() bool, failure string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !isFine() {
			http.Error(w, failure, http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
