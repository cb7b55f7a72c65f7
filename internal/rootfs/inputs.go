package rootfs

import "path"

// Inputs says which folder entries a view's answers depend on, by physical
// folder. It covers files found absent, every symlink followed and every parent
// folder, so a change anywhere else cannot alter an answer.
type Inputs map[string]Interest

// Interest is what matters within one folder.
type Interest struct {
	// Listed is set if the folder was listed: then any entry matters.
	Listed bool
	Names  map[string]bool
}

// Inputs returns everything that this view and its forks have looked at.
func (v *View) Inputs() Inputs {
	inputs := Inputs{}
	for physical := range v.disk.entries {
		if physical == "/" {
			continue
		}
		interest := inputs[path.Dir(physical)]
		if interest.Names == nil {
			interest.Names = map[string]bool{}
		}
		interest.Names[path.Base(physical)] = true
		inputs[path.Dir(physical)] = interest
	}
	for dir := range v.disk.listings {
		interest := inputs[dir]
		interest.Listed = true
		inputs[dir] = interest
	}
	return inputs
}
