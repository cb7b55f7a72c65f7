// Package rancher reads and edits RKE2 and k3s nodes, which share one way to be
// configured and derive their components' flags from it.
package rancher

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"kubemoor/internal/distro/kubelet"
	"kubemoor/internal/distro/service"
	"kubemoor/internal/format/flags"
	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
	"kubemoor/internal/systemd/unit"
)

// Distribution implements node.Distribution for one unit of RKE2 or k3s.
type Distribution struct {
	// Product is node.RKE2 or node.K3s.
	Product string
	Unit    string
}

// variables are the options that RKE2 also takes from its environment.
var variables = map[string]string{
	NameKey:         "RKE2_CLOUD_PROVIDER_NAME",
	ConfigKey:       "RKE2_CLOUD_PROVIDER_CONFIG",
	MetadataNameKey: "RKE2_NODE_NAME_FROM_CLOUD_PROVIDER_METADATA",
}

// ownKeys are the options shown as settings of RKE2 or k3s itself.
var ownKeys = []string{NameKey, ConfigKey, SwitchKey, NodeIPKey, ExternalIPKey, MetadataNameKey}

// files is one reading of everything that feeds the unit.
type files struct {
	Rules
	view    *rootfs.View
	config  *node.Config
	service *unit.Service
	main    string
	// inputs are the files and folders whose change the process would not have seen.
	inputs []string
	merged Merged
	unread []unreadDocument
}

// Read implements node.Distribution.
func (d Distribution) Read(view *rootfs.View, release node.Release) *node.Config {
	return d.read(view, release.Version).config
}

func (d Distribution) read(view *rootfs.View, version catalog.Version) *files {
	main := catalog.Component(d.Product)
	f := &files{view: view, Rules: Rules{Product: d.Product, Version: version}, config: &node.Config{
		Distribution: d.Product, Main: main, Components: map[catalog.Component]*node.Component{},
	}}
	if f.service = service.LoadInto(f.config, view, d.Unit); f.service == nil {
		return f
	}
	words := service.Words(f.service.Args)
	command := slices.IndexFunc(words, func(w flags.Word) bool { return w.Text == node.Server || w.Text == node.Agent })
	if command < 0 {
		f.config.Unreadable = true
		f.config.Findings = append(f.config.Findings, finding.Fail(finding.NodeUnrecognized, rootfs.Place{Path: f.service.Path},
			d.Unit+" runs neither the server nor the agent command directly, so its options cannot be told from the files",
			"Start "+d.Product+" directly from ExecStart."))
		return f
	}
	f.Role, f.config.Role = words[command].Text, words[command].Text
	f.readOptions(commandLine(words, command+1))
	f.fillComponents()
	f.describeNode()
	f.config.Findings = append(f.config.Findings, f.Check()...)
	f.reportLost()
	f.reportUnreadDocuments()
	return f
}

// readOptions ranks the sources: command line over files over environment.
func (f *files) readOptions(given Options) {
	prefix := strings.ToUpper(f.Product)
	f.main = cmp.Or(f.service.Env[prefix+"_CONFIG_FILE"].Value, firstText(given["config"]), f.defaultMain())
	f.inputs = slices.Concat([]string{f.service.Path, f.main, f.main + ".d"}, f.service.DropIns, f.service.EnvironmentFiles)
	f.merged = Merge(f.readConfigFiles(firstText(given["config"])))
	f.Options = maps.Clone(f.merged.Options)
	for key, entries := range given {
		f.Options[key] = slices.Concat(f.Options[key], entries)
	}
	fromEnvironment := map[string]string{"node-name": prefix + "_NODE_NAME", "data-dir": prefix + "_DATA_DIR"}
	if f.Product == node.RKE2 {
		maps.Copy(fromEnvironment, variables)
	}
	for key, name := range fromEnvironment {
		if assignment, set := f.service.Env[name]; set {
			f.Options[key] = slices.Insert(slices.Clone(f.Options[key]), 0, Entry{Text: assignment.Value, At: assignment.At, variable: name})
		}
	}
}

func firstText(entries []Entry) string {
	if len(entries) == 0 {
		return ""
	}
	return entries[0].Text
}

func (f *files) defaultMain() string { return "/etc/rancher/" + f.Product + "/config.yaml" }

// readConfigFiles parses the main file and its drop-ins. named is the file of --config, which may have lost.
func (f *files) readConfigFiles(named string) []*yamlfile.File {
	if strings.Contains(f.main, "://") {
		f.config.Unreadable = true
		f.config.Findings = append(f.config.Findings, finding.Fail(finding.NodeUnrecognized, rootfs.Place{Path: f.service.Path},
			f.Product+" fetches its config from a URL, which kubemoor does not do", "Keep the config in a file on the node."))
		return nil
	}
	f.main = path.Join("/", f.main)
	names, skipped, err := dropIns(f.view, f.main)
	if err != nil && !f.config.FailToRead(f.main+".d", err) {
		f.config.Fail(rootfs.Place{Path: f.main + ".d"}, f.Product+" cannot start: "+err.Error(), "Make it a readable folder.")
	}
	f.inputs = append(f.inputs, names...)
	var parsed []*yamlfile.File
	for _, name := range slices.Insert(names, 0, f.main) {
		file, err := yamlfile.Read(f.view, name)
		switch {
		case err == nil:
			parsed = append(parsed, file)
			f.noteUnread(file, file.Ignored, "only the first YAML document of a file is read", "Remove the --- line above it.")
		case f.config.FailToRead(name, err):
		case name != f.main || !rootfs.IsAbsent(err):
			f.config.Fail(err.At, f.Product+" cannot start: "+err.Cause, "Correct the file. Until then kubemoor changes nothing.")
		}
	}
	skipped = slices.DeleteFunc(skipped, func(name string) bool {
		return strings.Contains(strings.ToLower(path.Base(name)), ".yaml") || strings.Contains(path.Base(name), ".yml.") // a backup
	})
	for _, name := range append(skipped, strings.TrimSuffix(f.main, ".yaml")+".yml", f.defaultMain(), cmp.Or(named, f.main)) {
		if name == f.main {
			continue
		}
		if file, err := yamlfile.Read(f.view, name); err == nil {
			f.noteUnread(file, file.Top, f.Product+" does not read this file", "Move the setting to "+f.main+", or to a .yaml file in "+f.main+".d.")
		}
	}
	return parsed
}

func (f *files) fillComponents() {
	own := &node.Component{Settings: node.Settings{}, Version: f.Version}
	f.config.Components[f.config.Main] = own
	for _, key := range slices.Sorted(maps.Keys(f.Options)) {
		if slices.Contains(ownKeys, key) {
			f.fillOwnKey(own.Settings, key)
		}
		isManaged := slices.Contains([]string{NameKey, ConfigKey, SwitchKey, NodeIPKey}, key)
		if !isManaged && f.Options.Has(key) && !slices.Contains(slices.Collect(maps.Values(ArgKeys)), key) {
			own.Others = append(own.Others, key+"="+f.Options.Joined(key))
		}
	}
	if embedded, decider := f.Embedded(); f.Role == node.Server {
		own.Settings[EmbeddedKey] = node.Setting{Value: strconv.FormatBool(embedded), Source: decider.At, DerivedFrom: "the options and the version"}
	}
	for _, name := range f.Components() {
		component := &node.Component{Settings: node.Settings{}, Version: f.Version}
		given := f.Flags(name)
		if name == catalog.Kubelet {
			f.readKubeletConfig(given, component)
			service.PassEnvironment(f.service, component)
		}
		flags.Apply(component.Settings, given)
		component.Others = append(component.Others, flags.Others(given)...)
		f.config.Components[name] = component
	}
}

func (f *files) fillOwnKey(settings node.Settings, key string) {
	if !f.Options.Has(key) {
		return
	}
	for _, entry := range slices.Concat(f.merged.Replaced[key], f.Options[key]) {
		settings.Set(key, node.Setting{Value: entry.Text, Source: entry.At})
	}
	setting := settings[key]
	switch key {
	case NodeIPKey, ExternalIPKey:
		setting.Value, setting.Overrides = f.Options.Joined(key), setting.Overrides[:len(f.merged.Replaced[key])]
	case SwitchKey:
		setting.Value = normalBool(setting.Value)
	}
	settings[key] = setting
}

// readKubeletConfig reads the KubeletConfiguration files that the operator supplies.
func (f *files) readKubeletConfig(given []flags.Flag, component *node.Component) {
	var names []string
	if f.Version.Reached(configDirIn) {
		// The others are rewritten at each start, from the sources that follow.
		names = slices.DeleteFunc(kubelet.ConfigDropIns(f.view, f.dataDir()+"/agent/etc/kubelet.conf.d"), func(name string) bool {
			return strings.Contains(name, "/00-"+f.Product+"-") || strings.Contains(name, "-cli-config")
		})
	}
	for _, flag := range given {
		if flag.Name == "config" && f.view.Exists(flag.Value) {
			names = append(names, flag.Value)
		} else if flag.Name == "config-dir" {
			names = append(names, kubelet.ConfigDropIns(f.view, flag.Value)...)
		}
	}
	for _, name := range names {
		kubelet.ReadConfigFile(f.config, f.view, name, component)
	}
}

func (f *files) dataDir() string {
	return cmp.Or(f.Options.Last("data-dir").Text, "/var/lib/rancher/"+f.Product)
}

func (f *files) describeNode() {
	config := f.config
	config.DataDir = f.dataDir()
	config.Kubeconfig = f.dataDir() + "/agent/kubelet.kubeconfig"
	config.Joined = f.view.Exists(config.Kubeconfig)
	config.NodeName = strings.ToLower(f.Options.Last("node-name").Text)
	config.NameFromCloud = f.NameFromCloud()
	if f.Role == node.Agent {
		config.Notes = append(config.Notes, "An agent takes the embedded controller's switch from its server, which these files cannot show. "+
			"It is judged as if that controller were off; if it is on, the kubelet also gets cloud-provider=external and the server clears the taint.")
		return
	}
	embedded, _ := f.Embedded()
	config.Embedded, config.BundlesCCM = &embedded, f.BundlesCCM()
	config.RunsEtcd = f.view.Exists(f.dataDir() + "/server/db/etcd/member")
}
