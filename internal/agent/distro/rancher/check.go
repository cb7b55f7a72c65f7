package rancher

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kubemoor/internal/agent/catalog"
	"kubemoor/internal/agent/finding"
	"kubemoor/internal/agent/flags"
	"kubemoor/internal/agent/node"
)

// Check finds the options that RKE2 or k3s refuses or passes over.
func (r Rules) Check() finding.List {
	var found finding.List
	stop := func(entry Entry, message, fix string) {
		found = append(found, finding.Fail(finding.FileInvalid, entry.At, message, fix).Stops(catalog.Component(r.Product)))
	}
	for _, key := range []string{NameKey, ConfigKey, SwitchKey, argKeys[catalog.ControllerManager], argKeys[catalog.APIServer]} {
		entry, why := r.Options.Last(key), r.whyNotTaken(key)
		switch {
		case !r.Options.Has(key) || why == "":
		case entry.arg != nil || r.Product == node.K3s && r.Role == node.Agent:
			stop(entry, fmt.Sprintf("%s %s exits on %s: %s", r.Product, r.Role, key, why), "Remove "+key+" from this node.")
		case !strings.HasSuffix(key, "-arg"):
			found = append(found, finding.Warn(finding.SettingShadowed, entry.At,
				fmt.Sprintf("%s %s skips %s: %s", r.Product, r.Role, key, why), "Remove "+key+" from this node."))
		}
	}
	for _, entry := range r.Options[SwitchKey] {
		if _, err := strconv.ParseBool(entry.Text); err != nil && r.whyNotTaken(SwitchKey) == "" {
			stop(entry, fmt.Sprintf("%s exits because %s is %q, which is not a boolean", r.Product, SwitchKey, entry.Text),
				"Write true or false, without quotes.")
		}
	}
	if r.Product == node.RKE2 {
		if config := r.Options.Last(ConfigKey); config.Text != "" && r.name().Text == "" {
			stop(config, "rke2 exits because "+ConfigKey+" is set without "+NameKey, "Set the name too, or remove "+ConfigKey+".")
		}
		if r.Options.Has(ExternalIPKey) && (r.Options.Has(NameKey) || r.Options.Has(ConfigKey)) {
			stop(r.Options.Last(ExternalIPKey), "rke2 exits because "+ExternalIPKey+" is set beside "+NameKey+" or "+ConfigKey,
				"Remove "+ExternalIPKey+", or pass cloud-provider=external through kubelet-arg instead of naming the provider.")
		}
	}
	return slices.Concat(found, r.checkName(), r.checkLists())
}

// whyNotTaken says why this product and role has no such option, or returns "".
func (r Rules) whyNotTaken(key string) string {
	isProviderKey := key == NameKey || key == ConfigKey
	switch {
	case isProviderKey && r.Product == node.K3s:
		return "only RKE2 has that option"
	case !isProviderKey && r.Role == node.Agent:
		return "only servers have that option, and agents follow their server"
	}
	return ""
}

func (r Rules) checkName() finding.List {
	name := r.name()
	embedded, decider := r.Embedded()
	switch {
	case name.Text == "aws" && r.passedName() == "" && !slices.ContainsFunc(r.Flags(catalog.Kubelet), isProviderFlag):
		return finding.List{finding.Warn(finding.SettingShadowed, name.At,
			fmt.Sprintf("RKE2 %s takes the node's name from EC2 for %s: aws, but passes no provider to the kubelet", r.Version, NameKey),
			"Add cloud-provider=external to kubelet-arg if the AWS CCM should initialise this node.")}
	case r.Role == node.Server && !embedded && r.Options.Has(SwitchKey) && !r.IsOn(SwitchKey):
		return finding.List{finding.Warn(finding.SettingShadowed, r.Options.Last(SwitchKey).At,
			fmt.Sprintf("%s: false has no effect: the provider option at %s switches the embedded controller off", SwitchKey, decider.At),
			"Remove the provider option to get the embedded controller, or write "+SwitchKey+": true.")}
	}
	return nil
}

func isProviderFlag(flag flags.Flag) bool { return flag.Name == catalog.CloudProvider }

func (r Rules) checkLists() finding.List {
	var found finding.List
	for _, component := range r.Components() {
		kept, swallowed := r.entries(component)
		for _, flag := range kept {
			if flag.Name == "" {
				found = append(found, finding.Fail(finding.FileInvalid, flag.At,
					fmt.Sprintf("%s has an empty entry, which becomes the invalid flag --=true", argKeys[component]),
					fmt.Sprintf("Remove it; for no entries write %s: []", argKeys[component])).Stops(component))
			}
		}
		for _, flag := range swallowed {
			if catalog.IsCloudFlag(flag.Name) && !node.IsOwnFile(flag.At.Path) {
				found = append(found, finding.Warn(finding.SettingShadowed, flag.At,
					fmt.Sprintf("%s=%s is dropped, because the entry before it has no \"=\"", flag.Name, flag.Value),
					"Write every entry of kubelet-arg as name=value.").About(component))
			}
		}
	}
	return found
}

func normalBool(text string) string {
	if on, err := strconv.ParseBool(text); err == nil {
		return strconv.FormatBool(on)
	}
	return text
}
