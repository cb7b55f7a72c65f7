package main

import "github.com/spf13/cobra"

// installerCommands work on installers' files.
func installerCommands() []*cobra.Command { return nil }
