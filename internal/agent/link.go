package agent

import (
	"context"
	"math/rand/v2"
	"time"

	"kubemoor/internal/agent/cluster"
	"kubemoor/internal/agent/intent"
	"kubemoor/internal/agent/observe"
	"kubemoor/internal/agent/survey"
)

const (
	// closeLook is how often the cluster is surveyed while the answer matters.
	closeLook = 15 * time.Second
	// idleLook is the least time between surveys otherwise; jitter doubles it at most.
	idleLook = time.Hour
	// firstAnswer is how long a new watch gets before the node is judged without it.
	firstAnswer = 3 * time.Second
)

// link is the agent's connection to the cluster.
type link struct {
	// watcher is nil in a one-shot command, which asks once instead.
	watcher *cluster.Watcher
	awaited bool

	client  *cluster.Client
	options cluster.Options

	facts    survey.Facts
	surveyed time.Time
	idleFor  time.Duration
}

// ask adds the cluster's answers to a snapshot.
func (l *link) ask(ctx context.Context, options cluster.Options, snapshot *observe.Snapshot, in *intent.Intent) {
	snapshot.Registered = registeredName(options)
	snapshot.AddNode(l.node(ctx, options, snapshot.Config.Joined))
	if snapshot.Node.Node == nil {
		return
	}
	_, tainted := observe.Taint(snapshot.Node.Node)
	last := snapshot.State.Accepted
	aboutToChange := in != nil && in.Mode != intent.Observe && (last == nil || last.Text != string(in.Text))
	if age := time.Since(l.surveyed); age > l.idleFor || age >= closeLook && (tainted || aboutToChange) {
		if client, err := l.connect(options); err == nil {
			l.facts = survey.Take(ctx, client, snapshot.Config, snapshot.Now)
			l.surveyed, l.idleFor = time.Now(), idleLook+rand.N(idleLook)
		}
	}
	snapshot.Survey = l.facts
}

// registeredName is the name in the kubelet's certificate, if there is one.
func registeredName(options cluster.Options) string {
	options.NodeName, options.FallbackNodeName = "", ""
	return cluster.NodeName(options)
}

func (l *link) node(ctx context.Context, options cluster.Options, joined bool) cluster.State {
	if l.watcher == nil {
		client, err := l.connect(options)
		if err != nil {
			return cluster.State{Err: err}
		}
		return client.Node(ctx)
	}
	l.watcher.Configure(options)
	if !l.awaited && (joined || options.Kubeconfig != "") {
		l.awaited = true
		for deadline := time.Now().Add(firstAnswer); l.watcher.State().Err != nil && time.Now().Before(deadline) && ctx.Err() == nil; {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return l.watcher.State()
}

func (l *link) connect(options cluster.Options) (*cluster.Client, error) {
	if l.client != nil && l.options == options {
		return l.client, nil
	}
	l.close()
	client, err := cluster.Connect(options)
	if err == nil {
		l.client, l.options = client, options
	}
	return client, err
}

func (l *link) close() {
	if l.client != nil {
		l.client.Close()
		l.client = nil
	}
}
