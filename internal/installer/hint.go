package installer

import (
	"strings"

	"kubemoor/internal/installer/document"
	"kubemoor/internal/model/catalog"
)

const hintPrefix = "# kubemoor.io/provider: "

// ControllerAnnotation keeps the intent's controller on an object that has no field for it.
const ControllerAnnotation = "kubemoor.io/controller"

// ProviderHint is a comment line that names the cloud, for formats that only say "external".
func ProviderHint(provider string) string { return hintPrefix + provider + "\n" }

// HintedProvider returns the provider that a file's ProviderHint names.
func HintedProvider(file *document.File) (catalog.Provider, bool) {
	return catalog.Named(CommentValue(file, hintPrefix))
}

// CommentValue returns the rest of the first line that holds prefix.
func CommentValue(file *document.File, prefix string) string {
	_, rest, _ := strings.Cut(file.Text(), prefix)
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}
