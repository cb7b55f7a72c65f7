package rke2

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"kubemoor/internal/agent/intent"
	"kubemoor/internal/distro/rancher"
	"kubemoor/internal/format/flags"
	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/installer"
	"kubemoor/internal/installer/document"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
)

// Keys that tell a config file from other YAML, and its product and role.
var (
	rke2Keys   = []string{rancher.NameKey, rancher.ConfigKey, rancher.MetadataNameKey, "cni", "profile", "enable-servicelb", "ingress-controller"}
	k3sKeys    = []string{"cluster-init", "flannel-backend", "flannel-iface", "disable-network-policy", "docker"}
	serverKeys = []string{
		rancher.SwitchKey, "tls-san", "write-kubeconfig-mode", "cluster-cidr", "service-cidr", "cluster-init", "flannel-backend", "agent-token",
		"kube-apiserver-arg", "kube-controller-manager-arg", "kube-scheduler-arg", "disable-kube-proxy", "datastore-endpoint", "disable", "cni",
	}
	sharedKeys = []string{"kubelet-arg", "kube-proxy-arg", "node-label", "node-taint", "node-name", rancher.NodeIPKey, rancher.ExternalIPKey}
)

// Config is the Kind of config.yaml and its drop-ins.
type Config struct{}

// Name implements installer.Kind.
func (Config) Name() string { return "rke2-k3s" }

// Marks implements installer.Kind.
func (Config) Marks() []string { return []string{"kubelet-arg", rancher.NameKey, rancher.SwitchKey} }

// Recognises implements installer.Kind.
func (k Config) Recognises(doc *document.Document) bool {
	if doc.Get("apiVersion") != nil {
		return false
	}
	path := filepath.ToSlash(doc.File.Name)
	isLocated := doc == doc.File.Documents[0] && strings.Contains(doc.File.Text(), headerPrefix) ||
		strings.Contains(path, "rancher/rke2/config.yaml") || strings.Contains(path, "rancher/k3s/config.yaml") || strings.Contains(path, "config.yaml.d/")
	return isLocated || doc.Get("token") != nil && strings.HasPrefix(doc.Text("server"), "https://") || slices.ContainsFunc(keysOf(doc), func(key string) bool {
		_, slipped := flags.Misspelt(key, k.Marks()...)
		return slipped || strings.Contains(key, "-") && slices.Contains(slices.Concat(rke2Keys, k3sKeys, serverKeys, sharedKeys), key)
	})
}

func keysOf(docs ...*document.Document) []string {
	var keys []string
	for _, doc := range docs {
		for _, pair := range yamlfile.Pairs(doc.Top) {
			keys = append(keys, strings.TrimSuffix(pair.Key.Value, "+"))
		}
	}
	return keys
}

// configFiles is one node's main file and drop-ins, in the order that they are read.
type configFiles struct {
	job  *installer.Job
	docs []*document.Document
}

func mainOf(doc *document.Document) string {
	if main, found := strings.CutSuffix(filepath.Dir(doc.File.Name), ".d"); found {
		return main
	}
	return filepath.Clean(doc.File.Name)
}

func isDropIn(doc *document.Document) bool { return mainOf(doc) != filepath.Clean(doc.File.Name) }

// Group implements installer.Grouper, for the documents that RKE2 and k3s read.
func (Config) Group(doc *document.Document) string {
	if doc != doc.File.Documents[0] || !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(doc.File.Name))) {
		return ""
	}
	return mainOf(doc)
}

func filesOf(job *installer.Job) configFiles {
	own := job.Documents[0]
	docs := []*document.Document{own}
	for _, other := range job.Group(mainOf(own)) {
		if other.File != job.File {
			docs = append(docs, other)
		}
	}
	slices.SortFunc(docs, func(a, b *document.Document) int {
		return cmp.Compare(filepath.Clean(a.File.Name), filepath.Clean(b.File.Name))
	})
	return configFiles{job, docs}
}

func (c configFiles) merged() rancher.Merged {
	files := make([]*yamlfile.File, len(c.docs))
	for i, doc := range c.docs {
		files[i] = &yamlfile.File{Path: doc.File.Name, Top: doc.Top}
	}
	return rancher.Merge(files)
}

// headerPrefix starts the comment that says what a file is for.
const headerPrefix = "# kubemoor.io/for: "

// rules tells product and role from the header, else the file's name, else its keys.
func (c configFiles) rules() rancher.Rules {
	keys := keysOf(c.docs...)
	has := func(some []string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(some, key) })
	}
	main := strings.ToLower(mainOf(c.docs[0]))
	names := []string{installer.CommentValue(c.job.File, headerPrefix), filepath.Base(main), filepath.Base(filepath.Dir(main))}
	named := func(words ...string) string {
		for _, name := range names {
			if i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(name, word) }); i >= 0 {
				return words[i]
			}
		}
		return ""
	}
	rules := rancher.Rules{Product: named(node.RKE2, node.K3s), Role: named(node.Server, node.Agent), Version: c.job.Version(""), Options: c.merged().Options}
	disabled := rules.Options.Joined("disable")
	if rules.Product == "" && (has(k3sKeys) || !has(rke2Keys) && (strings.Contains(disabled, "servicelb") || strings.HasSuffix(c.docs[0].Text("server"), ":6443"))) {
		rules.Product = node.K3s
	}
	if rules.Role == "" && has([]string{"server"}) && !has(serverKeys) {
		rules.Role = node.Agent
	}
	rules.Product, rules.Role = cmp.Or(rules.Product, node.RKE2), cmp.Or(rules.Role, node.Server)
	return rules
}

// holder is the last file that has one of the keys, or else the job's own.
func (c configFiles) holder(keys ...string) (*document.Document, string) {
	for _, doc := range slices.Backward(c.docs) {
		for _, key := range keys {
			if doc.Get(key) != nil {
				return doc, key
			}
		}
	}
	return c.job.Documents[0], keys[len(keys)-1]
}

func (c configFiles) setName(name string) {
	doc, key := c.holder(rancher.NameKey)
	doc.Set(document.String(name), key)
}

func (c configFiles) disableEmbedded() {
	doc, _ := c.holder(rancher.NameKey)
	doc.Set(document.Bool(true), rancher.SwitchKey)
}

func (c configFiles) list(component catalog.Component) (*document.Document, string) {
	key := rancher.ArgKeys[component]
	if doc, found := c.holder(key+"+", key); doc.Get(found) != nil || !isDropIn(doc) {
		return doc, found
	}
	return c.job.Documents[0], key + "+" // a plain key in a drop-in would erase the main file's
}

// needsKey is true if the key may erase an earlier list, or is repeated, so that removing it would change other flags.
func (configFiles) needsKey(doc *document.Document, key string) bool {
	name, appends := strings.CutSuffix(key, "+")
	mentions := slices.DeleteFunc(keysOf(doc), func(other string) bool { return other != name })
	return len(mentions) > 1 || !appends && isDropIn(doc)
}

// Lint implements installer.Kind.
func (Config) Lint(job *installer.Job) {
	files := filesOf(job)
	rules := files.rules()
	isFirst := files.docs[0].File == job.File
	for _, found := range slices.Concat(faults(job, rules), files.erased()) {
		if found.Source.Path == "" && isFirst {
			found.Source = job.Whole()
		}
		if job.File.Conditional {
			found.Severity = finding.Warning
		}
		if found.Source.Path == job.File.Name {
			job.Report(found)
		}
	}
	for _, doc := range job.Documents {
		if doc != job.File.Documents[0] {
			job.Report(finding.Warn(finding.SettingShadowed, doc.At(nil), "only the first YAML document of a file is read", "Remove the --- line above it."))
		}
	}
	if isFirst {
		job.Notef(job.Whole(), "%s", outcome(rules))
	}
}

// erased finds cloud flags in a list that a later file replaces.
func (c configFiles) erased() finding.List {
	var found finding.List
	rules, merged := c.rules(), c.merged()
	components := componentsOf(rules)
	for _, component := range rules.Components() {
		key := rancher.ArgKeys[component]
		rules.Options = rancher.Options{key: merged.Replaced[key]}
		for _, flag := range rules.Flags(component) {
			if flag.DerivedFrom == "" && node.IsCloudKey(flag.Name) && components[component][flag.Name].Value != flag.Value {
				found = append(found, finding.Warn(finding.SettingShadowed, flag.At,
					flag.Name+" has no effect: "+key+" at "+merged.Setters[key].At.String()+" replaces the whole list", "Write "+key+"+ there.").About(component))
			}
		}
	}
	return found
}

// Import implements installer.Kind.
func (Config) Import(job *installer.Job) (*intent.Intent, error) {
	return importRules(job, filesOf(job).rules())
}

// Migrate implements installer.Kind. The first of a node's files corrects them all.
func (Config) Migrate(job *installer.Job) error {
	files := filesOf(job)
	if files.docs[0].File == job.File {
		correct(job, files)
	}
	return nil
}
