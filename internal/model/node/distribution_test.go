package node

import (
	"strings"
	"testing"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/rootfs"
)

// repeated is a node that has one flag many times, and loses one of them at each step.
type repeated struct {
	Distribution
	copies, steps int
}

func (r *repeated) Read(*rootfs.View, Release) *Config {
	settings := Settings{}
	for range r.copies - r.steps {
		settings.Set(catalog.CloudConfig, Setting{Value: "/c"})
	}
	return &Config{Components: map[catalog.Component]*Component{catalog.Kubelet: {Settings: settings}}}
}

func (r *repeated) Step(*rootfs.View, Release, Want) error {
	r.steps++
	return nil
}

func TestReachGivesUpAtItsLimit(t *testing.T) {
	for name, c := range map[string]struct {
		copies, steps int
		refused       bool
	}{
		"at the limit": {maxSteps, maxSteps, false},
		"just above":   {maxSteps + 1, maxSteps, true},
		"far above":    {10 * maxSteps, 1, true},
	} {
		node := &repeated{copies: c.copies}
		_, err := Reach(node, nil, Release{}, []Want{{Component: catalog.Kubelet, Name: catalog.CloudConfig}})
		if node.steps != c.steps || (err != nil && strings.Contains(err.Error(), "limit")) != c.refused {
			t.Errorf("%s: %d steps, %v", name, node.steps, err)
		}
	}
}
