package kubelet

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"kubemoor/internal/distro/service"
	"kubemoor/internal/format/flags"
	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
)

var controlPlane = []catalog.Component{catalog.ControllerManager, catalog.APIServer}

// staticPod is the manifest of one control-plane component.
type staticPod struct {
	view      *rootfs.View
	file      *yamlfile.File
	container *yamlfile.Node
	// items are the container's command and args, each with the list that holds it.
	items []listItem
	line  flags.Line
	// opaque is set if a shell, not the kubelet, splits the command.
	opaque bool
}

type listItem struct {
	list yamlfile.Pair
	item *yamlfile.Node
}

// readStaticPods loads what the kubelet would: every file not starting with a
// dot, whatever its suffix, and of two pods with one name the first.
func (f *files) readStaticPods(dir string, release node.Release) {
	f.pods = map[catalog.Component]*staticPod{}
	firstFile := map[string]string{}
	for _, name := range manifestFiles(f.view, dir) {
		file, err := yamlfile.Read(f.view, name)
		if err != nil {
			f.reportBrokenManifest(err)
			continue
		}
		if yamlfile.Text(yamlfile.Get(file.Top, "kind")) != "Pod" {
			f.reportBrokenManifest(&yamlfile.Error{At: rootfs.Place{Path: name}, Cause: "it lacks the line kind: Pod"})
			continue
		}
		podName := yamlfile.Text(yamlfile.Get(file.Top, "metadata", "name"))
		component, pod := findComponent(f.view, file)
		identity := cmp.Or(string(component), podName)
		if first, repeated := firstFile[identity]; repeated {
			if pod != nil || slices.Contains([]string{"etcd", "kube-scheduler", "cloud-controller-manager"}, podName) {
				f.reportStray(identity, first, name)
			}
			continue
		}
		firstFile[identity] = name
		f.config.StaticPods = append(f.config.StaticPods, identity)
		if pod != nil {
			f.addPod(component, pod, release)
		}
	}
}

func manifestFiles(view *rootfs.View, dir string) []string {
	if dir == "" {
		return nil
	}
	if info, err := view.Stat(dir); err == nil && info.Mode.IsRegular() {
		return []string{dir}
	}
	names, _ := view.ReadDir(dir) // a worker may lack the folder
	var files []string
	for _, name := range names {
		if info, err := view.Stat(path.Join(dir, name)); name[0] != '.' && err == nil && info.Mode.IsRegular() {
			files = append(files, path.Join(dir, name))
		}
	}
	return files
}

func (f *files) reportBrokenManifest(err *yamlfile.Error) {
	for _, component := range controlPlane {
		if isUsualName(string(component), err.At.Path) {
			if f.config.Role = node.ControlPlane; f.config.FailToRead(err.At.Path, err) {
				return
			}
			f.config.Findings = append(f.config.Findings, finding.Fail(finding.FileInvalid, err.At,
				fmt.Sprintf("the kubelet cannot load the %s manifest: %s", component, err.Cause), "Correct or restore the file.").Stops(component))
		}
	}
}

func isUsualName(pod, file string) bool {
	return slices.Contains([]string{pod + ".yaml", pod + ".yml", pod + ".json", pod + ".manifest"}, path.Base(file))
}

func (f *files) reportStray(pod, loaded, ignored string) {
	stray := finding.Warn(finding.StrayManifest, rootfs.Place{Path: ignored},
		fmt.Sprintf("the kubelet loads %s as a second %s, and may run it in place of %s", ignored, pod, loaded), "")
	if isUsualName(pod, ignored) {
		stray = finding.Fail(finding.StrayManifest, rootfs.Place{Path: loaded},
			fmt.Sprintf("%s sorts first, so the kubelet runs it in place of %s", loaded, ignored), "")
	}
	stray.Fix = fmt.Sprintf("Move %s out of %s: the kubelet loads every file there whose name does not start with a dot.",
		path.Base(stray.Source.Path), path.Dir(loaded))
	if component := catalog.Component(pod); slices.Contains(controlPlane, component) {
		stray.Component = component
	}
	f.config.Findings = append(f.config.Findings, stray)
}

func findComponent(view *rootfs.View, file *yamlfile.File) (catalog.Component, *staticPod) {
	for _, container := range yamlfile.Items(yamlfile.Get(file.Top, "spec", "containers")) {
		pod := &staticPod{view: view, file: file, container: container}
		var words []flags.Word
		for _, key := range []string{"command", "args"} {
			list, _ := yamlfile.Lookup(container, key)
			for _, item := range yamlfile.Items(list.Value) {
				pod.items = append(pod.items, listItem{list, item})
				words = append(words, flags.Word{Text: yamlfile.Text(item), At: file.At(item)})
			}
		}
		for _, component := range controlPlane {
			// hyperkube names it "apiserver" or "kube-apiserver".
			start := 1 + slices.IndexFunc(words, func(w flags.Word) bool {
				return w.Text != "" && w.Text[0] != '-' &&
					strings.TrimPrefix(path.Base(w.Text), "kube-") == strings.TrimPrefix(string(component), "kube-")
			})
			named := yamlfile.Text(yamlfile.Get(container, "name")) == string(component)
			if named || start > 0 && strings.HasPrefix(path.Base(words[start-1].Text), "kube-") {
				pod.opaque = start == 0 && !yamlfile.IsNull(yamlfile.Get(container, "command"))
				pod.line = flags.Parse(words, start)
				return component, pod
			}
		}
	}
	return "", nil
}

func (f *files) addPod(name catalog.Component, pod *staticPod, release node.Release) {
	f.config.Role = node.ControlPlane
	if pod.opaque {
		f.config.Notes = append(f.config.Notes,
			fmt.Sprintf("%s starts the %s through a wrapper, so its flags are neither checked nor edited.", pod.file.Path, name))
		return
	}
	component := &node.Component{
		Settings: node.Settings{}, Version: release.Version, Manifest: pod.file.Path,
		Others: flags.Others(pod.line.Flags), Mounts: pod.mounts(),
	}
	// An upgrade moves the control plane ahead of the kubelet.
	if version, known := pod.imageVersion(); known && !release.Given {
		component.Version = version
	}
	for _, variable := range yamlfile.Items(yamlfile.Get(pod.container, "env")) {
		if yamlfile.Text(yamlfile.Get(variable, "name")) == service.AzureEnvironmentVariable {
			component.AzureEnvironmentFile = yamlfile.Text(yamlfile.Get(variable, "value"))
		}
	}
	flags.Apply(component.Settings, pod.line.Flags)
	f.reportMalformed(name, pod.line)
	f.pods[name], f.config.Components[name] = pod, component
}

func (p *staticPod) imageVersion() (catalog.Version, bool) {
	image, _, _ := strings.Cut(yamlfile.Text(yamlfile.Get(p.container, "image")), "@")
	version, err := catalog.ParseVersion(image[strings.LastIndex(image, ":")+1:])
	return version, err == nil
}

func (p *staticPod) mounts() []node.Mount {
	hostPaths := map[string]string{}
	for _, volume := range yamlfile.Items(yamlfile.Get(p.file.Top, "spec", "volumes")) {
		hostPaths[yamlfile.Text(yamlfile.Get(volume, "name"))] = yamlfile.Text(yamlfile.Get(volume, "hostPath", "path"))
	}
	var mounts []node.Mount
	for _, mount := range yamlfile.Items(yamlfile.Get(p.container, "volumeMounts")) {
		if host := hostPaths[yamlfile.Text(yamlfile.Get(mount, "name"))]; host != "" {
			mounts = append(mounts, node.Mount{
				Host: path.Join(host, yamlfile.Text(yamlfile.Get(mount, "subPath"))),
				Pod:  yamlfile.Text(yamlfile.Get(mount, "mountPath")),
			})
		}
	}
	return mounts
}
