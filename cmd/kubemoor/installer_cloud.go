package main

import (
	"kubemoor/internal/agent/installer"
	"kubemoor/internal/agent/installer/aksengine"
	"kubemoor/internal/agent/installer/kubeone"
	"kubemoor/internal/agent/installer/openstack"
)

// cloudKinds are the formats of installers that also make the machines.
func cloudKinds() []installer.Kind {
	return []installer.Kind{kubeone.Kind{}, kubeone.Secret{}, aksengine.Kind{}, openstack.Kind{}}
}

// cloudRenderers write those installers' parts.
func cloudRenderers() []installer.Renderer {
	return []installer.Renderer{&kubeone.MachineController{}, &openstack.MachineSet{}}
}
