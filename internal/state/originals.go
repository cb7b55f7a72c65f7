package state

import (
	"slices"

	"kubemoor/internal/model/node"
	"kubemoor/internal/rootfs"
)

const originalsFile = Dir + "/originals.json"

// Originals holds each changed file as it would be without kubemoor. Unlike the
// history it is never trimmed, because uninstall needs it however long ago.
type Originals struct {
	header
	Files       map[string]Original `json:"files"`
	CreatedDirs []string            `json:"createdDirs,omitempty"`
}

// Original is the last version of a file that someone else wrote.
type Original struct {
	Content *rootfs.Content `json:"content"`
	// Written is the digest of what kubemoor made of it.
	Written string `json:"written"`
}

// LoadOriginals reads the record, which is empty before the first change.
func LoadOriginals(root *rootfs.Root) (*Originals, error) {
	originals := &Originals{header: header{formatVersion}}
	_, err := load(root, originalsFile, originals)
	if originals.Files == nil {
		originals.Files = map[string]Original{}
	}
	return originals, err
}

// RecordOriginals notes what a transaction has replaced.
func (s *Store) RecordOriginals(transaction *Transaction) error {
	originals, err := LoadOriginals(s.root)
	if err != nil {
		return err
	}
	for _, change := range transaction.Changes {
		original, known := originals.Files[change.Path]
		// Putting back what it wrote last time teaches nothing new about the file.
		isRepair := original.Written == Digest(change.After)
		if !known || original.Written != Digest(change.Before) && !isRepair {
			original.Content = change.Before
		}
		if node.IsOwnFile(change.Path) {
			original.Content = nil
		}
		original.Written = Digest(change.After)
		originals.Files[change.Path] = original
	}
	originals.CreatedDirs = slices.Compact(slices.Sorted(slices.Values(append(originals.CreatedDirs, transaction.CreatedDirs...))))
	return save(s, originalsFile, originals)
}
