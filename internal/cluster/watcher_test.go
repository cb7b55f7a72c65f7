package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"kubemoor/internal/rootfs/roottest"
)

// testTiming retries at once, and times nothing out unless a test asks for it.
func testTiming() timing {
	limits := defaultTiming
	limits.request, limits.pingAfter = time.Hour, time.Hour
	limits.firstRetry, limits.earlyRetry, limits.catchUp = time.Millisecond, time.Millisecond, time.Millisecond
	limits.stableAfter = 0
	return limits
}

// watchTest is a running Watcher and the server that it talks to.
type watchTest struct {
	*apiServer
	watcher *Watcher
	opts    Options
	stop    func()
}

func startWatcher(server *apiServer, limits timing, files roottest.Files) watchTest {
	w := watchTest{apiServer: server, watcher: NewWatcher(zap.NewNop()), opts: kubeletOptions(server.t, files)}
	w.watcher.timing = limits
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.watcher.Run(ctx) })
	w.stop = func() { cancel(); running.Wait() }
	server.t.Cleanup(w.stop)
	w.watcher.Configure(w.opts)
	return w
}

// startLive returns a Watcher that has seen provider ID "a" at version 1, and its watch.
func startLive(server *apiServer, limits timing) (watchTest, *call) {
	server.t.Helper()
	w := startWatcher(server, limits, server.joined())
	return w, w.goLive("1", "a")
}

func (w watchTest) goLive(version, providerID string) *call {
	w.t.Helper()
	list := w.next()
	wantRequest(w.t, list, "/api/v1/nodes?fieldSelector=metadata.name%3Dworker&resourceVersion=0")
	list.reply(http.StatusOK, listJSON("NodeList", version, nodeJSON(version, providerID)))
	watch := w.nextWatch(version)
	watch.send("")
	w.awaitProviderID(providerID)
	return watch
}

func (w watchTest) nextWatch(version string) *call {
	w.t.Helper()
	c := w.next()
	if c.query.Get("timeoutSeconds") == "" {
		w.t.Errorf("the watch has no timeout: %v", c.query)
	}
	c.query.Del("timeoutSeconds")
	wantRequest(w.t, c, "/api/v1/nodes?allowWatchBookmarks=true&fieldSelector=metadata.name%3Dworker&resourceVersion="+version+"&watch=true")
	return c
}

// await looks at the state only when Changed fires, as the daemon does.
func (w watchTest) await(holds func(State) bool) {
	w.t.Helper()
	for receive(w.t, w.watcher.Changed()); !holds(w.watcher.State()); {
		receive(w.t, w.watcher.Changed())
	}
	select {
	case <-w.watcher.Changed(): // of a change that the last look already saw
	default:
	}
}

func (w watchTest) awaitProviderID(want string) {
	w.t.Helper()
	w.await(func(s State) bool { return s.Node != nil && s.Node.ProviderID == want })
}

func (w watchTest) awaitUnknown(why string) {
	w.t.Helper()
	w.await(func(s State) bool {
		return s.Node == nil && !s.Absent && s.Err != nil && strings.Contains(s.Err.Error(), why)
	})
}

func (w watchTest) wantUnknown() {
	w.t.Helper()
	if state := w.watcher.State(); state.Err == nil || state.Node != nil || state.Absent {
		w.t.Errorf("state is %+v, want unknown", state)
	}
}

func (w watchTest) wantNoSignal() {
	w.t.Helper()
	if len(w.watcher.Changed()) > 0 {
		w.t.Errorf("Changed fired, with the state %+v", w.watcher.State())
	}
}

func TestWatcherFollowsTheNode(t *testing.T) {
	w, watch := startLive(newAPIServer(t), testTiming())
	watch.send(eventJSON("MODIFIED", nodeJSON("2", "b")))
	w.awaitProviderID("b")
	watch.send(eventJSON("DELETED", nodeJSON("3", "b")))
	w.await(func(s State) bool { return s.Absent && s.Node == nil })
	watch.send(eventJSON("ADDED", nodeJSON("4", "c")))
	w.awaitProviderID("c")
	w.stop()
	w.wantUnknown()
	eventually(t, "no connection is open", func() bool { return w.open.Load() == 0 })
}

func TestIdleWatcherResumesQuietly(t *testing.T) {
	w, watch := startLive(newAPIServer(t), testTiming())
	watch.send(eventJSON("MODIFIED", nodeJSON("2", "a")))
	watch.send(eventJSON("BOOKMARK", `{"metadata": {"resourceVersion": "9"}}`))
	w.watcher.Configure(w.opts)
	watch.end()
	w.nextWatch("9").end()
	w.nextWatch("9")
	w.wantNoSignal()
	wantEqual(t, 1, w.open.Load())
}

func TestWatcherRelistsWhenItsVersionIsGone(t *testing.T) {
	cases := map[string]func(*call){
		"410 as an event":  func(c *call) { c.send(eventJSON("ERROR", statusJSON(410, "Expired"))) },
		"410 as an answer": func(c *call) { c.reply(http.StatusGone, statusJSON(410, "Expired")) },
		"etcd was restored": func(c *call) {
			c.reply(http.StatusGatewayTimeout, `{"kind": "Status", "details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}}`)
		},
	}
	for name, refuse := range cases {
		t.Run(name, func(t *testing.T) {
			w, watch := startLive(newAPIServer(t), testTiming())
			watch.end()
			refuse(w.nextWatch("1"))
			w.awaitUnknown("the API server answered")
			w.goLive("50", "b")
		})
	}
}

func TestOutageMakesTheNodeUnknownAndNeedsNoList(t *testing.T) {
	w, _ := startLive(newAPIServer(t), testTiming())
	w.CloseClientConnections()
	w.nextWatch("1").reply(http.StatusServiceUnavailable, "")
	w.awaitUnknown("503")
	w.nextWatch("1").reply(http.StatusServiceUnavailable, "")
	resumed := w.nextWatch("1")
	w.wantNoSignal()
	resumed.send("")
	w.awaitProviderID("a")
}

func TestResumedWatchIsNotBelievedAtOnce(t *testing.T) {
	limits := testTiming()
	limits.catchUp = time.Hour
	w, watch := startLive(newAPIServer(t), limits)
	watch.send(eventJSON("ERROR", statusJSON(500, "InternalError")))
	w.awaitUnknown("500")

	// Had the old Node shown in between, the same error again would be a change.
	resumed := w.nextWatch("1")
	resumed.send("")
	resumed.send(eventJSON("ERROR", statusJSON(500, "InternalError")))
	w.nextWatch("1")
	w.wantNoSignal()
}

func TestListAloneIsNotBelieved(t *testing.T) {
	server := newAPIServer(t)
	w := startWatcher(server, testTiming(), server.joined())
	w.next().reply(http.StatusOK, listJSON("NodeList", "1", nodeJSON("1", "a")))
	watch := w.nextWatch("1")
	w.wantUnknown()
	watch.reply(http.StatusForbidden, statusJSON(403, "Forbidden"))
	w.await(func(s State) bool { return IsForbidden(s.Err) })
}

func TestWatchThatEndsAtOnceIsAFailure(t *testing.T) {
	limits := testTiming()
	limits.stableAfter = time.Hour
	w, watch := startLive(newAPIServer(t), limits)
	watch.end()
	w.await(func(s State) bool { return errors.Is(s.Err, errWatchCut) })
}

func TestDeadConnectionIsNoticedByPings(t *testing.T) {
	limits := testTiming()
	limits.pingAfter, limits.pingAnswer = 50*time.Millisecond, 2*time.Second
	t.Parallel()
	w, _ := startLive(newAPIServer(t), limits)
	w.epoch.Add(1)
	w.awaitUnknown("connection lost")
	w.nextWatch("1").send("")
	w.awaitProviderID("a")
}

func TestSilentServerIsNoticed(t *testing.T) {
	limits := testTiming()
	limits.watchTerm, limits.request = time.Second, 2*time.Second
	t.Parallel()
	w, _ := startLive(newAPIServerWith(t, false), limits)
	w.awaitUnknown("fallen silent")
	w.awaitUnknown("no answer")
}

func TestWatcherFindsCredentialsThatAppearLater(t *testing.T) {
	for name, configure := range map[string]bool{"by itself": false, "when configured": true} {
		t.Run(name, func(t *testing.T) {
			limits := testTiming()
			if configure {
				limits.firstRetry, limits.earlyRetry = time.Hour, time.Hour
			}
			w := startWatcher(newAPIServer(t), limits, nil)
			w.await(func(s State) bool { return errors.Is(s.Err, ErrNoCredentials) })

			// As the kubelet does, put the kubeconfig in place whole.
			files := w.joined()
			files["/pending"] = files[kubeletConf]
			delete(files, kubeletConf)
			roottest.Write(t, w.opts.Root, files)
			must(t, os.Rename(filepath.Join(w.opts.Root.Dir(), "pending"), filepath.Join(w.opts.Root.Dir(), kubeletConf)))
			if configure {
				w.watcher.Configure(w.opts)
			}
			w.goLive("1", "a")
		})
	}
}

func TestWatcherMovesToAnotherCluster(t *testing.T) {
	w, watch := startLive(newAPIServer(t), testTiming())
	old := w.apiServer
	w.apiServer = newAPIServer(t)
	roottest.Write(t, w.opts.Root, roottest.Files{kubeletConf: w.kubeconfig(pemUser)})
	w.watcher.Configure(w.opts)
	w.wantUnknown()
	receive(t, watch.ended)
	w.goLive("7", "b")
	eventually(t, "the old server has no connection", func() bool { return old.open.Load() == 0 })
}

func TestWatcherMovesToAnotherNode(t *testing.T) {
	w, _ := startLive(newAPIServer(t), testTiming())
	w.opts.NodeName = "other"
	w.watcher.Configure(w.opts)
	w.wantUnknown()
	wantRequest(t, w.next(), "/api/v1/nodes?fieldSelector=metadata.name%3Dother&resourceVersion=0")
}

func TestWatcherResumesWithARotatedCertificate(t *testing.T) {
	w, watch := startLive(newAPIServer(t), testTiming())
	roottest.Write(t, w.opts.Root, roottest.Files{"/var/lib/kubelet/pki/first.pem": ""})
	w.watcher.Configure(w.opts)
	certificate, key := issue(t, "system:node:worker", "second")
	roottest.Write(t, w.opts.Root, roottest.Files{"/second.pem": certificate + key, currentPEM: "-> /second.pem"})
	w.watcher.Configure(w.opts)
	watch.end()
	wantEqual(t, "second", w.nextWatch("1").serial)
	w.wantNoSignal()
}

func TestOutagesLeakNothing(t *testing.T) {
	for _, http2 := range []bool{true, false} {
		t.Run(fmt.Sprint("HTTP/2 ", http2), func(t *testing.T) {
			w, watch := startLive(newAPIServerWith(t, http2), testTiming())
			goroutines, descriptors := runtime.NumGoroutine(), countDescriptors(t)
			for i := range 60 {
				switch i % 3 {
				case 0:
					w.CloseClientConnections()
				case 1:
					watch.send("garbage")
				case 2:
					certificate, key := issue(t, "system:node:worker", strconv.Itoa(i))
					roottest.Write(t, w.opts.Root, roottest.Files{"/var/lib/kubelet/pki/first.pem": certificate + key})
					watch.end()
				}
				watch = w.nextWatch("1")
				watch.send(eventJSON("MODIFIED", nodeJSON("1", strconv.Itoa(i))))
				w.awaitProviderID(strconv.Itoa(i))
			}
			eventually(t, "goroutines and descriptors are back to where they were", func() bool {
				return runtime.NumGoroutine() <= goroutines && countDescriptors(t) <= descriptors
			})
		})
	}
}

func countDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/dev/fd")
	must(t, err)
	return len(entries)
}

func TestBackoff(t *testing.T) {
	var retries backoff
	var waited, longest time.Duration
	distinct := map[time.Duration]bool{}
	for range 200 {
		ceiling := 30 * time.Second
		if waited <= 5*time.Minute {
			ceiling = 10 * time.Second
		}
		delay := retries.next(defaultTiming)
		if delay < 500*time.Millisecond || delay > ceiling {
			t.Fatalf("after %s, the delay is %s", waited, delay)
		}
		waited, longest, distinct[delay] = waited+delay, max(longest, delay), true
	}
	if longest < 15*time.Second || len(distinct) < 100 {
		t.Errorf("the longest of %d distinct delays is %s", len(distinct), longest)
	}
}
