// Package flags reads and edits the command line of a Kubernetes component.
package flags

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
)

// Word is one argument and the line that it is written on.
type Word struct {
	Text string
	At   rootfs.Place
}

// Flag is a name and its value, made of Count words from Index on.
type Flag struct {
	Name, Value  string
	At           rootfs.Place
	Index, Count int
	// DerivedFrom is as in node.Setting.
	DerivedFrom string
}

// Line is a parsed command line.
type Line struct {
	Flags []Flag
	// Stray are the words that belong to no flag, and Dangling a last flag that
	// lacks its value. Every component refuses both.
	Stray    []Word
	Dangling *Word
}

// kubeletSwitches are the kubelet's flags that take no separate value. Any other
// flag is taken to own the next word, unless that looks like a flag too.
var kubeletSwitches = []string{
	"allow-privileged", "alsologtostderr", "anonymous-auth", "authentication-token-webhook", "cgroups-per-qos",
	"contention-profiling", "cpu-cfs-quota", "enable-controller-attach-detach", "enable-debugging-handlers",
	"enable-server", "exit-on-lock-contention", "fail-cgroupv1", "fail-swap-on", "keep-terminated-pod-volumes",
	"kernel-memcg-notification", "local-storage-capacity-isolation", "logtostderr", "make-iptables-util-chains",
	"protect-kernel-defaults", "register-node", "register-schedulable", "rotate-certificates",
	"rotate-server-certificates", "runonce", "seccomp-default", "serialize-image-pulls",
}

// Words wraps arguments that have no place in a file.
func Words(texts []string) []Word {
	words := make([]Word, len(texts))
	for i, text := range texts {
		words[i].Text = text
	}
	return words
}

// Parse reads the words from index start on as pflag does.
func Parse(words []Word, start int) Line {
	var line Line
	for i := start; i < len(words); i++ {
		word := words[i]
		if word.Text == "--" {
			line.Stray = append(line.Stray, words[i+1:]...)
			break
		}
		name, value, hasValue, isFlag := split(word.Text)
		if !isFlag {
			line.Stray = append(line.Stray, word)
			continue
		}
		flag := Flag{Name: name, Value: value, At: word.At, Index: i, Count: 1}
		needsValue := node.IsCloudKey(name) || name == catalog.FeatureGates
		last := i+1 == len(words)
		switch {
		case hasValue:
		case needsValue && last:
			line.Dangling = &word
		case needsValue, !last && !strings.HasPrefix(words[i+1].Text, "-") && !slices.Contains(kubeletSwitches, name):
			i++
			flag.Value, flag.Count = words[i].Text, 2
		default:
			flag.Value = "true"
		}
		line.Flags = append(line.Flags, flag)
	}
	return line
}

func split(text string) (name, value string, hasValue, isFlag bool) {
	if long, isLong := strings.CutPrefix(text, "--"); isLong {
		name, value, hasValue = strings.Cut(long, "=")
		return Normalize(name), value, hasValue, name != ""
	}
	// -v is the only short flag with a value: -v 2, -v=2 and -v2.
	if rest, isShort := strings.CutPrefix(text, "-v"); isShort {
		return "v", strings.TrimPrefix(rest, "="), rest != "", true
	}
	return "", "", false, false
}

// Normalize spells a flag name as the components do: they read "_" as "-".
func Normalize(name string) string { return strings.ReplaceAll(name, "_", "-") }

// Misspelt returns the name among known that name is a slip of the pen for.
func Misspelt(name string, known ...string) (string, bool) {
	if slices.Contains(known, name) {
		return "", false
	}
	fold := func(text string) string { return strings.ReplaceAll(Normalize(strings.ToLower(text)), "-", "") }
	folded := fold(name)
	for _, candidate := range known {
		// A short name is a typo away from other real ones.
		typos := min(len(candidate)/10, 1)
		if len(folded) <= len(candidate)+typos && levenshtein.ComputeDistance(folded, fold(candidate)) <= typos {
			return candidate, true
		}
	}
	return "", false
}

// Unknown reports a flag that is meant as a cloud flag, and that no component has.
func (f Flag) Unknown(component catalog.Component) (finding.Finding, bool) {
	meant, slipped := Misspelt(f.Name, catalog.CloudProvider, catalog.CloudConfig, catalog.ProviderID, catalog.NodeIP)
	if !slipped {
		return finding.Finding{}, false
	}
	return finding.Fail(finding.FileInvalid, f.At, "the "+string(component)+" has no flag --"+f.Name+", and exits", "Spell it "+meant+".").Stops(component), true
}

// Apply lays flags over settings. The last value wins, but gates and labels add up.
func Apply(settings node.Settings, flags []Flag) {
	lists := map[string][]string{}
	for _, flag := range flags {
		if flag.Name == catalog.FeatureGates || flag.Name == "node-labels" {
			lists[flag.Name] = append(lists[flag.Name], flag.Value)
			settings[flag.Name] = node.Setting{Source: flag.At}
		} else {
			settings.Set(flag.Name, node.Setting{Value: flag.Value, Source: flag.At, DerivedFrom: flag.DerivedFrom})
		}
		for _, gate := range flag.gates() {
			settings.Set(node.GateKey(gate.name), node.Setting{Value: gate.value, Source: flag.At})
		}
	}
	for name, values := range lists {
		settings[name] = node.Setting{Value: strings.Join(values, ","), Source: settings[name].Source}
	}
}

// Settings reads the arguments of a process.
func Settings(args []string) node.Settings {
	settings := node.Settings{}
	Apply(settings, Parse(Words(args), 0).Flags)
	return settings
}

// Others lists all that flags hold apart from cloud settings.
func Others(flags []Flag) []string {
	var others []string
	for _, flag := range flags {
		if flag.Name != catalog.FeatureGates && !node.IsCloudKey(flag.Name) {
			others = append(others, flag.Name+"="+flag.Value)
		}
		for _, gate := range flag.gates() {
			if !node.IsCloudKey(node.GateKey(gate.name)) {
				others = append(others, gate.text)
			}
		}
	}
	return others
}

// CloudFlagsIn names the cloud flags among words that may be any text.
func CloudFlagsIn(words []Word) []Flag {
	return slices.DeleteFunc(Parse(words, 0).Flags, func(f Flag) bool { return !node.IsCloudKey(f.Name) })
}

type gate struct{ name, value, text string }

func (f Flag) gates() []gate {
	if f.Name != catalog.FeatureGates {
		return nil
	}
	var gates []gate
	for text := range strings.SplitSeq(f.Value, ",") {
		if name, value, ok := strings.Cut(text, "="); ok {
			gates = append(gates, gate{strings.TrimSpace(name), strings.ToLower(strings.TrimSpace(value)), text})
		}
	}
	return gates
}
