package kubelet

import (
	"errors"
	"fmt"

	"kubemoor/internal/distro/service"
	"kubemoor/internal/format/flags"
	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
)

// Wants implements node.Distribution.
func (Distribution) Wants(config *node.Config, target node.Target) ([]node.Want, error) {
	if target.Controller == node.Embedded {
		return nil, fmt.Errorf("only RKE2 and k3s have an embedded controller, and this is a %s node", config.Distribution)
	}
	return node.FlagWants(config, target), nil
}

// Reset implements node.Distribution.
func (Distribution) Reset(view *rootfs.View) error { return service.Reset(view, Unit) }

// Step implements node.Distribution.
func (Distribution) Step(view *rootfs.View, release node.Release, want node.Want) error {
	f := read(view, release)
	line := f.line
	var editor flags.Editor = service.Editor{Service: f.service, View: view, Prefer: []string{"KUBELET_EXTRA_ARGS", "KUBELET_CONFIG"}}
	if want.Component != catalog.Kubelet {
		line, editor = f.pods[want.Component].line, f.pods[want.Component]
	}
	if edit, found := flags.Next(line.Flags, want); found {
		if want.Component == catalog.Kubelet {
			edit = f.sparingKubeadm(edit, want, release.Version)
		}
		return edit.Make(editor)
	}
	return RemoveGate(view, f.config.Settings(want.Component)[want.Name].Source.Path, want.Name)
}

// Replace implements flags.Editor.
func (p *staticPod) Replace(index int, text string) error {
	return p.save(p.file.Replace(p.items[index].item, text))
}

// Remove implements flags.Editor. It works from the end, so that earlier items stay where they are.
func (p *staticPod) Remove(index, count int) error {
	last := p.items[index+count-1]
	if err := p.save(p.file.RemoveItem(last.list, last.item)); err != nil || count == 1 {
		return err
	}
	file, err := yamlfile.Read(p.view, p.file.Path)
	if err != nil {
		return err
	}
	_, pod := findComponent(p.view, file)
	return pod.Remove(index, count-1)
}

// Append implements flags.Editor.
func (p *staticPod) Append(text string) error {
	if len(p.items) == 0 {
		return errors.New(p.file.Path + " has neither command nor args")
	}
	return p.save(p.file.Append(p.items[len(p.items)-1].list, text))
}

func (p *staticPod) save(data []byte, err error) error {
	if err != nil {
		return err
	}
	return p.view.Write(p.file.Path, data, 0)
}
