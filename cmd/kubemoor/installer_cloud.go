package main

import "kubemoor/internal/agent/installer"

// cloudKinds are the formats of installers that also make the machines.
func cloudKinds() []installer.Kind { return nil }

// cloudRenderers write those installers' parts.
func cloudRenderers() []installer.Renderer { return nil }
