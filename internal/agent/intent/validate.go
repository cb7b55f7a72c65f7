package intent

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
)

const defaultCABundlePath = "/etc/kubernetes/cloud-ca.pem"

type validator struct {
	*Intent
	problems finding.List
}

func (v *validator) fail(key, message, fix string) {
	v.problems = append(v.problems, finding.Fail(finding.IntentInvalid, v.At(key), message, fix))
}

// validate also fills in the default paths, which depend on the provider.
func (in *Intent) validate() finding.List {
	v := &validator{Intent: in}
	if in.APIVersion == "" {
		v.fail("apiVersion", "apiVersion is missing", "Add the line apiVersion: "+APIVersion+".")
	}
	if in.Kind != Kind {
		v.fail("kind", "kind must be "+Kind, "Write kind: "+Kind+".")
	}
	checkChoice(v, "controller", in.Controller, Controllers)
	checkChoice(v, "mode", in.Mode, Modes)
	checkChoice(v, "restart.policy", in.Restart.Policy, Policies)
	for i, refusal := range in.Allow {
		checkChoice(v, fmt.Sprintf("allow[%d]", i), refusal, Refusals)
	}
	v.checkDuration("restart.healthyFor", in.Restart.HealthyFor)
	v.checkDuration("restart.timeout", in.Restart.Timeout)
	v.checkDuration("backoff.window", in.Backoff.Window)
	for i, window := range in.Restart.Windows {
		v.checkWindow(fmt.Sprintf("restart.windows[%d]", i), window)
	}
	checkChoice(v, "rollout.uncoordinated", in.Rollout.Uncoordinated, WithoutSlot)
	if strings.Trim(in.Rollout.Namespace, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		v.fail("rollout.namespace", fmt.Sprintf("%q is not a namespace's name", in.Rollout.Namespace), "Use lower-case letters, digits and hyphens.")
	}
	v.checkNodeIP()
	if provider, known := v.checkProvider(); known {
		v.checkController(provider)
		v.checkProviderID(provider)
		v.checkFiles(provider)
	}
	v.checkOverrides()
	return v.problems
}

func checkChoice[T ~string](v *validator, key string, value T, choices []T) {
	if value == "" || slices.Contains(choices, value) {
		return
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	v.fail(key, fmt.Sprintf("%s cannot be %q", key, value),
		fmt.Sprintf("Did you mean %q? The choices are %s.", nearest(value, choices), strings.Join(names, ", ")))
}

func (v *validator) checkDuration(key string, value Duration) {
	if span, err := time.ParseDuration(string(value)); value != "" && (err != nil || span <= 0) {
		v.fail(key, fmt.Sprintf("%s cannot be %q", key, value), "Write a span with its unit, such as 30s or 5m.")
	}
}

func (v *validator) checkProvider() (catalog.Provider, bool) {
	provider, known := catalog.Named(v.Provider)
	choices := "The choices are " + strings.Join(catalog.ProviderNames(), ", ") + "; other stands for any external CCM not listed."
	switch meant, isAlias := catalog.Meant(v.Provider); {
	case known:
	case v.Provider == "":
		v.fail("provider", "provider is missing", choices)
	case v.Provider == catalog.External:
		v.fail("provider", `"external" is a controller, not a provider`, "Name the cloud. "+choices)
	default:
		if !isAlias {
			meant.Name = nearest(v.Provider, catalog.ProviderNames())
		}
		v.fail("provider", fmt.Sprintf("unknown provider %q", v.Provider), fmt.Sprintf("Did you mean %q? %s", meant.Name, choices))
	}
	return provider, known
}

func (v *validator) checkController(provider catalog.Provider) {
	needsCloud := v.Controller == node.External || v.Controller == node.InTree
	needsNoCloud := v.Controller == node.Embedded || v.Controller == node.NoController
	switch {
	case provider.Name == catalog.None && needsCloud:
		v.fail("controller", fmt.Sprintf("controller %s needs a cloud, but the provider is none", v.Controller),
			"Name the provider (other, if it is not listed), or drop the controller line.")
	case provider.Name != catalog.None && needsNoCloud:
		v.fail("controller", fmt.Sprintf("with controller %s nothing talks to provider %s", v.Controller, provider.Name),
			"Write provider: none, or drop the controller line.")
	case v.Controller == node.InTree && provider.InTree.Name == "":
		v.fail("controller", fmt.Sprintf("provider %s never had an in-tree controller", provider.Name), "Write controller: external.")
	}
}

func (v *validator) checkProviderID(provider catalog.Provider) {
	if v.ProviderID == "" || !v.checkPlain("providerID", v.ProviderID) || provider.Accepts(v.ProviderID) {
		return
	}
	v.problems = append(v.problems, finding.Fail(finding.ProviderMismatch, v.At("providerID"),
		fmt.Sprintf("providerID %q does not belong to provider %s, and a Node's provider ID can never be changed", v.ProviderID, provider.Name),
		fmt.Sprintf("Start it with %s, or drop it and let the CCM set it.", strings.Join(provider.IDPrefixes, " or "))))
}

func (v *validator) checkNodeIP() {
	if v.NodeIP == "" {
		return
	}
	var addresses []netip.Addr
	for text := range strings.SplitSeq(v.NodeIP, ",") {
		address, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil || address.Zone() != "" || address.IsLoopback() || address.IsMulticast() || address.IsLinkLocalUnicast() {
			v.fail("nodeIP", fmt.Sprintf("nodeIP %q is not an address that a node can have", v.NodeIP), "Write one such as 192.0.2.10.")
			return
		}
		addresses = append(addresses, address.Unmap())
	}
	if len(addresses) > 2 || len(addresses) == 2 &&
		(addresses[0].Is4() == addresses[1].Is4() || slices.ContainsFunc(addresses, netip.Addr.IsUnspecified)) {
		v.fail("nodeIP", "nodeIP must be one address, or one specific address of each family", "Write a pair such as 192.0.2.10,2001:db8::10.")
	}
	v.NodeIP = strings.Join(strings.Fields(v.NodeIP), "")
}

// checkPlain refuses what a unit, an env file, a shell or YAML would read as more than text.
func (v *validator) checkPlain(key, value string) bool {
	for _, r := range value {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@+=:,./~-()", r) {
			v.fail(key, fmt.Sprintf("%s holds the character %q, which cannot be passed on safely", key, r),
				"Use only letters, digits and _ @ + = : , . / ~ - ( )")
			return false
		}
	}
	return true
}

func (v *validator) checkFiles(provider catalog.Provider) {
	paths := map[string]bool{}
	if v.CloudConfig != nil {
		if provider.Name == catalog.None {
			v.fail("cloudConfig", "provider none takes no cloudConfig", "Name the provider, or list the file under files.")
			return
		}
		v.CloudConfig.Path = cmp.Or(v.CloudConfig.Path, provider.ConfigPath)
		v.checkFile("cloudConfig", *v.CloudConfig, paths)
	}
	if v.CABundle != nil {
		v.CABundle.Path = cmp.Or(v.CABundle.Path, defaultCABundlePath)
		v.checkFile("caBundle", *v.CABundle, paths)
	}
	for i, file := range v.Files {
		key := fmt.Sprintf("files[%d]", i)
		if !file.HasSource() {
			v.fail(key, key+" has no source", "Add fromFile.")
		}
		v.checkFile(key, file, paths)
	}
}

func (v *validator) checkFile(key string, file File, paths map[string]bool) {
	isReserved := func(dir string) bool { return strings.HasPrefix(file.Path+"/", dir) }
	switch {
	case file.Path == "":
		v.fail(key, key+" has no path", "Add path: where the file lies on the node.")
	case !v.checkPlain(key+".path", file.Path):
	case !path.IsAbs(file.Path) || path.Clean(file.Path) != file.Path:
		v.fail(key+".path", key+".path must be absolute, with no .. or trailing slash", "Write a path such as /etc/kubernetes/cloud.conf.")
	case slices.ContainsFunc([]string{"/proc/", "/sys/", "/dev/", "/var/lib/kubemoor/", DefaultPath + "/"}, isReserved):
		v.fail(key+".path", file.Path+" is not a place that kubemoor writes files to", "Choose another path.")
	case paths[file.Path]:
		v.fail(key+".path", file.Path+" is listed twice", "Keep one of the two.")
	}
	paths[file.Path] = true
	if file.FromFile != "" && file.FromOpenStackVariables != "" {
		v.fail(key, key+" has two sources", "Keep either fromFile or fromOpenStackVariables.")
	}
	if mode, err := strconv.ParseUint(file.Mode, 8, 9); file.Mode != "" && (err != nil || mode&0o400 == 0 || mode&0o022 != 0) {
		v.fail(key+".mode", fmt.Sprintf("%s.mode cannot be %q", key, file.Mode),
			`Write octal permissions that let the owner read and nobody else write, such as "0600" or "0644".`)
	}
}
