package export

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
)

const (
	// The waits double from the first to the last, so that the first look at the node shows soon.
	firstTextfileWait = 250 * time.Millisecond
	lastTextfileWait  = 15 * time.Second
)

// keepTextfile rewrites the file until stop removes it, since old values would
// read as current. A failed write is no reason to stop guarding the node: the
// folder may only come with node_exporter's pod.
func keepTextfile(name string, metrics prometheus.Gatherer, log *zap.Logger) (stop func(), err error) {
	if filepath.Ext(name) != ".prom" {
		return nil, fmt.Errorf("--textfile %q must end in .prom, or node_exporter will not read it", name)
	}
	stopping, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		wasFailing := false
		for wait := firstTextfileWait; ; wait = min(2*wait, lastTextfileWait) {
			err := prometheus.WriteToTextfile(name, metrics)
			if err != nil && !wasFailing {
				log.Error("the textfile cannot be written; retrying", zap.String("file", name), zap.Error(err))
			} else if err == nil && wasFailing {
				log.Info("the textfile is written again", zap.String("file", name))
			}
			wasFailing = err != nil
			select {
			case <-stopping:
				return
			case <-time.After(wait):
			}
		}
	}()
	return func() {
		close(stopping)
		<-ended
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Error("the textfile stays behind with old values", zap.Error(err))
		}
	}, nil
}
