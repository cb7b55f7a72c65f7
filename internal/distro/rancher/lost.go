package rancher

import (
	"fmt"
	"slices"

	"kubemoor/internal/distro/service"
	"kubemoor/internal/format/flags"
	"kubemoor/internal/format/redact"
	"kubemoor/internal/format/yamlfile"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
)

// cloudEntries returns the cloud flags among a list's entries.
func (r Rules) cloudEntries(component catalog.Component, options Options) []flags.Flag {
	r.Options = options
	kept, _ := r.entries(component)
	return slices.DeleteFunc(kept, func(f flags.Flag) bool { return !node.IsCloudKey(f.Name) })
}

// reportLost finds cloud settings that a later file, or systemd, keeps from arriving.
func (f *files) reportLost() {
	for _, name := range f.Components() {
		key, settings := ArgKeys[name], f.config.Settings(name)
		for _, flag := range f.cloudEntries(name, f.merged.Replaced) {
			settings.AddLost(flag.Name, flag.Value, flag.At)
			if settings[flag.Name].Value != flag.Value {
				f.config.Findings = append(f.config.Findings, finding.Warn(finding.SettingShadowed, flag.At,
					fmt.Sprintf("%s=%s is written at %s but has no effect: %s at %s replaces the whole list",
						flag.Name, redact.Line(flag.Value), flag.At, key, f.merged.Setters[key].At),
					fmt.Sprintf("Add the entry under %s+ in a drop-in that sorts later.", key)).About(name))
			}
		}
	}
	for _, key := range ownKeys {
		if by := f.merged.Setters[key].At; !f.Options.Has(key) && f.merged.Replaced.Has(key) && !node.IsOwnFile(by.Path) {
			at := f.merged.Replaced.Last(key).At
			f.config.Findings = append(f.config.Findings, finding.Warn(finding.SettingShadowed, at,
				fmt.Sprintf("%s is written at %s but has no effect: the empty list at %s cancels it", key, at, by), "Remove the one that you do not want."))
		}
	}
	f.reportLostInUnit()
}

func (f *files) reportLostInUnit() {
	for _, lost := range f.service.Lost {
		if node.IsOwnFile(lost.By.Path) {
			continue
		}
		for key, variable := range variables {
			// A variable that is in force needs no place in ExecStart.
			inForce := f.service.Env[variable].At == lost.At
			if lost.Variable == variable && f.Product == node.RKE2 && !inForce && lost.Words[0].Text != f.Options.Last(key).Text {
				f.config.Findings = append(f.config.Findings, service.Shadowed(lost, lost.At, variable))
			}
		}
		f.eachUnmet(commandLine(service.Words(lost.Words), 0), func(entry Entry, setting string) {
			f.config.Findings = append(f.config.Findings, service.Shadowed(lost, entry.At, setting))
		})
	}
}

// noteUnread keeps a YAML document that is never read, to report the cloud settings in it.
func (f *files) noteUnread(file *yamlfile.File, document *yamlfile.Node, reason, fix string) {
	f.unread = append(f.unread, unreadDocument{Merge([]*yamlfile.File{{Path: file.Path, Top: document}}).Options, reason, fix})
}

type unreadDocument struct {
	options     Options
	reason, fix string
}

func (f *files) reportUnreadDocuments() {
	for _, document := range f.unread {
		f.eachUnmet(document.options, func(entry Entry, setting string) {
			f.config.Findings = append(f.config.Findings, finding.Warn(finding.SettingShadowed, entry.At,
				fmt.Sprintf("%s is written at %s but has no effect: %s", setting, entry.At, document.reason), document.fix))
		})
	}
}

// eachUnmet visits the cloud settings in options that the node does not end up with.
func (f *files) eachUnmet(options Options, visit func(entry Entry, setting string)) {
	for _, key := range []string{NameKey, ConfigKey, SwitchKey, NodeIPKey} {
		if options.Has(key) && options.Joined(key) != f.Options.Joined(key) {
			visit(options.Last(key), key+": "+options.Joined(key))
		}
	}
	for _, name := range f.Components() {
		for _, flag := range f.cloudEntries(name, options) {
			if f.config.Settings(name)[flag.Name].Value != flag.Value {
				visit(Entry{At: flag.At}, flag.Name+"="+redact.Line(flag.Value))
			}
		}
	}
}
