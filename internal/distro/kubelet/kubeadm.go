package kubelet

import (
	"slices"
	"strings"

	"kubemoor/internal/format/flags"
	"kubemoor/internal/model/catalog"
	"kubemoor/internal/model/finding"
	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
	"kubemoor/internal/systemd/unit"
)

// kubeadm reads this file back during an upgrade, with a stricter parser than systemd's.
const kubeadmFile, kubeadmVariable = "/var/lib/kubelet/kubeadm-flags.env", "KUBELET_KUBEADM_ARGS"

// rejectsEmptyFlags is the one kubeadm that fails on an empty value.
var rejectsEmptyFlags = catalog.Version{Minor: 35}

func (f *files) checkKubeadmFile(version catalog.Version) {
	data, err := f.view.ReadFile(kubeadmFile)
	if err != nil || f.config.Distribution != node.Kubeadm {
		return
	}
	warn := func(message, fix string) {
		f.config.Findings = append(f.config.Findings, finding.Warn(finding.FileInvalid, rootfs.Place{Path: kubeadmFile, Line: 1}, message, fix))
	}
	switch {
	case !strings.HasPrefix(string(data), kubeadmVariable+"="):
		warn("kubeadm upgrade fails on this file, because it does not start with "+kubeadmVariable+"=",
			"Keep that one line in it, as UTF-8 with no byte order mark, and move the rest to KUBELET_EXTRA_ARGS.")
	case version == rejectsEmptyFlags && f.service.Env[kubeadmVariable].Value == "":
		warn("kubeadm 1.35.0 fails on an empty "+kubeadmVariable, "Upgrade with kubeadm 1.35.1 or later.")
	}
}

// sparingKubeadm turns the removal of the last flag in kubeadm's file into a
// flag that changes nothing, on a node that kubeadm 1.35.0 may yet upgrade.
func (f *files) sparingKubeadm(edit flags.Edit, want node.Want, version catalog.Version) flags.Edit {
	if !edit.Remove || edit.Old.Count != 1 || version.Minor != rejectsEmptyFlags.Minor-1 && version != rejectsEmptyFlags {
		return edit
	}
	inFile := slices.DeleteFunc(slices.Clone(f.service.Args), func(word unit.Word) bool { return word.Variable != kubeadmVariable })
	if len(inFile) != 1 || f.service.Args[edit.Old.Index] != inFile[0] {
		return edit
	}
	// The provider is settled before any other flag, so restating it is safe.
	provider := f.config.Settings(catalog.Kubelet)[catalog.CloudProvider].Value
	if want.Name == catalog.CloudProvider {
		provider = want.Value
	}
	return flags.Edit{Old: edit.Old, Name: catalog.CloudProvider, Value: provider}
}
