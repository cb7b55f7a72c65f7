package kubelet

import (
	"path"
	"strings"

	"kubemoor/internal/format/flags"
	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/node"
)

// staticPod is the manifest of one control-plane component.
type staticPod struct {
	file      *yamlfile.File
	container *yamlfile.Node
	// position is the container's index in the pod.
	position int
	// items are the container's command and args, each with the list that holds it.
	items []listItem
	words []flags.Word
	// mistyped is a value in them that keeps the kubelet from loading the file.
	mistyped *yamlfile.Node
	line     flags.Line
	// opaque is set if a shell, not the kubelet, splits the command.
	opaque bool
}

type listItem struct {
	list yamlfile.Pair
	item *yamlfile.Node
}

func containers(file *yamlfile.File) []*yamlfile.Node {
	return yamlfile.Items(yamlfile.Get(file.Top, "spec", "containers"))
}

func readContainer(file *yamlfile.File, container *yamlfile.Node, position int) *staticPod {
	pod := &staticPod{file: file, container: container, position: position}
	for _, key := range []string{"command", "args"} {
		list, _ := yamlfile.Lookup(container, key)
		if !yamlfile.IsNull(list.Value) && !yamlfile.IsList(list.Value) {
			pod.mistyped = list.Value
		}
		for _, item := range yamlfile.Items(list.Value) {
			if !isString(item) {
				pod.mistyped = item
			}
			pod.items = append(pod.items, listItem{list, item})
			pod.words = append(pod.words, flags.Word{Text: yamlfile.Text(item), At: file.At(item)})
		}
	}
	return pod
}

// findComponent returns the first container that runs a control-plane component.
func findComponent(file *yamlfile.File) (catalog.Component, *staticPod) {
	for position, container := range containers(file) {
		pod := readContainer(file, container, position)
		hasCommand := len(yamlfile.Items(yamlfile.Get(container, "command"))) > 0
		for _, component := range controlPlane {
			named := yamlfile.Text(yamlfile.Get(container, "name")) == string(component)
			start := pod.flagsStart(component, named && hasCommand)
			if named || start > 0 && strings.HasPrefix(path.Base(pod.words[start-1].Text), "kube-") {
				pod.opaque = start == 0 && hasCommand
				pod.line = flags.Parse(pod.words, start)
				return component, pod
			}
		}
	}
	return "", nil
}

// flagsStart returns the index after the word that names the component's program,
// or 0. A word after a flag may be that flag's value, so it counts only if some
// word must be the program.
func (p *staticPod) flagsStart(component catalog.Component, mustBeThere bool) int {
	afterFlag := false
	for i, word := range p.words {
		isFlag := strings.HasPrefix(word.Text, "-")
		// hyperkube names it "apiserver" or "kube-apiserver".
		if !isFlag && (!afterFlag || mustBeThere) &&
			strings.TrimPrefix(path.Base(word.Text), "kube-") == strings.TrimPrefix(string(component), "kube-") {
			return i + 1
		}
		afterFlag = isFlag && word.Text != "--" && !strings.Contains(word.Text, "=")
	}
	return 0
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
