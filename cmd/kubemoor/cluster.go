package main

import "github.com/spf13/cobra"

// clusterCommands work on the whole cluster, from a workstation or a pod.
func clusterCommands() []*cobra.Command { return nil }
