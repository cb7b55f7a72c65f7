package installer

import (
	"kubemoor/internal/installer/document"
	"kubemoor/internal/model/catalog"
)

const hintPrefix = "# kubemoor.io/provider: "

// ProviderHint is a comment line that names the cloud, for formats that only say "external".
func ProviderHint(provider string) string { return hintPrefix + provider + "\n" }

// HintedProvider returns the provider that a file's ProviderHint names.
func HintedProvider(file *document.File) (catalog.Provider, bool) {
	return catalog.Named(commentValue(file.Text(), hintPrefix))
}
