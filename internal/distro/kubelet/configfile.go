package kubelet

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
)

const (
	configDirIn = 28
	// Until this minor, --config-dir also needs an environment variable.
	configDirBetaIn = 30
	maxDropInDepth  = 16
)

// readConfigFiles lays --config and --config-dir into the kubelet's settings,
// and returns the static pod path that they name.
func (f *files) readConfigFiles(given node.Settings, kubelet *node.Component) (podPath string) {
	var names []string
	if main := f.absolute(given["config"].Value); main != "" {
		if !f.view.Exists(main) && !f.config.Joined {
			f.config.AwaitsJoin = true
			f.config.Notes = append(f.config.Notes, "The node has not joined yet: the kubelet waits for "+main+".")
		} else {
			names = append(names, main)
		}
	}
	if dir := given["config-dir"]; dir.Value != "" {
		names = append(names, f.dropIns(dir, kubelet.Version)...)
	}
	for _, name := range names {
		file, ok := ReadConfigFile(f.config, f.view, name, kubelet)
		if ok {
			podPath = cmp.Or(yamlfile.Text(yamlfile.Get(file.Top, "staticPodPath")), podPath)
		}
	}
	return podPath
}

func (f *files) dropIns(dir node.Setting, version catalog.Version) []string {
	_, optedIn := f.service.Env["KUBELET_CONFIG_DROPIN_DIR_ALPHA"]
	switch {
	case version.Known() && !version.Reached(configDirIn):
		f.config.Fail(dir.Source, fmt.Sprintf("kubelet %s has no --config-dir", version), "Remove the flag.")
	case version.Known() && !version.Reached(configDirBetaIn) && !optedIn:
		f.config.Fail(dir.Source, fmt.Sprintf("kubelet %s refuses --config-dir without KUBELET_CONFIG_DROPIN_DIR_ALPHA", version),
			"Set that variable in the unit, or remove the flag.")
	case !f.view.Exists(f.absolute(dir.Value)):
		f.config.Fail(dir.Source, "the kubelet's --config-dir "+dir.Value+" does not exist", "Create the folder, or remove the flag.")
	default:
		return ConfigDropIns(f.view, f.absolute(dir.Value))
	}
	return nil
}

// ConfigDropIns lists the *.conf files below a --config-dir in the order that the kubelet walks them.
func ConfigDropIns(view *rootfs.View, dir string) []string {
	var walk func(dir string, depth int) []string
	walk = func(dir string, depth int) (found []string) {
		names, _ := view.ReadDir(dir) // a file or an absent folder holds none
		for _, name := range names {
			name = path.Join(dir, name)
			_, isLink := view.Readlink(name)
			if info, err := view.Stat(name); err == nil && info.Mode.IsDir() && !isLink {
				if depth < maxDropInDepth {
					found = append(found, walk(name, depth+1)...)
				}
			} else if strings.HasSuffix(name, ".conf") {
				found = append(found, name)
			}
		}
		return found
	}
	return walk(dir, 0)
}

// ReadConfigFile lays one KubeletConfiguration over the kubelet's settings.
func ReadConfigFile(config *node.Config, view *rootfs.View, name string, kubelet *node.Component) (*yamlfile.File, bool) {
	file, err := yamlfile.Read(view, name)
	if err != nil {
		if !config.FailToRead(name, err) {
			config.Fail(err.At, "the kubelet cannot load its config file: "+err.Cause, "Correct or restore the file.")
		}
		return nil, false
	}
	if yamlfile.Text(yamlfile.Get(file.Top, "kind")) != "KubeletConfiguration" || yamlfile.IsNull(yamlfile.Get(file.Top, "apiVersion")) {
		config.Fail(rootfs.Place{Path: name}, "the kubelet cannot load its config file: apiVersion or kind is missing or wrong",
			"Start it with apiVersion: kubelet.config.k8s.io/v1beta1 and kind: KubeletConfiguration.")
		return nil, false
	}
	if id := yamlfile.Get(file.Top, "providerID"); id != nil {
		kubelet.Settings.Set(catalog.ProviderID, node.Setting{Value: yamlfile.Text(id), Source: file.At(id), InConfigFile: true})
	}
	for _, gate := range yamlfile.Pairs(yamlfile.Get(file.Top, "featureGates")) {
		key := node.GateKey(gate.Key.Value)
		kubelet.Settings.Set(key, node.Setting{Value: yamlfile.Text(gate.Value), Source: file.At(gate.Key), InConfigFile: true})
		if !node.IsCloudKey(key) {
			kubelet.Others = append(kubelet.Others, key+"="+yamlfile.Text(gate.Value))
		}
	}
	for _, pair := range yamlfile.Pairs(file.Top) {
		if fix := misplacedKey(pair.Key.Value); fix != "" {
			config.Findings = append(config.Findings, finding.Warn(finding.SettingShadowed, file.At(pair.Key),
				fmt.Sprintf("the kubelet ignores %q in its config file", pair.Key.Value), fix).About(catalog.Kubelet))
		}
	}
	return file, true
}

func misplacedKey(key string) (fix string) {
	folded := strings.ToLower(strings.ReplaceAll(key, "-", ""))
	for _, flag := range []string{catalog.CloudProvider, catalog.CloudConfig, catalog.NodeIP} {
		if folded == strings.ReplaceAll(flag, "-", "") {
			return "It exists only as the flag --" + flag + "."
		}
	}
	if folded == "providerid" && key != "providerID" {
		return "Spell it providerID."
	}
	return ""
}

// RemoveGate drafts the removal of a feature gate from a KubeletConfiguration.
func RemoveGate(view *rootfs.View, name, key string) error {
	file, readErr := yamlfile.Read(view, name)
	if readErr != nil {
		return readErr
	}
	gate, _ := node.GateOf(key)
	gates := yamlfile.Get(file.Top, "featureGates")
	pair, found := yamlfile.Lookup(gates, gate)
	if !found {
		return fmt.Errorf("%s does not set it", name)
	}
	data, err := file.RemovePair(yamlfile.Follow(gates), pair)
	if err != nil {
		return err
	}
	return view.Write(name, data, 0)
}
