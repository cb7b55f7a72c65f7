package main

import (
	"kubemoor/internal/installer"
	"kubemoor/internal/installer/aksengine"
	"kubemoor/internal/installer/kubeone"
	"kubemoor/internal/installer/openstack"
)

// cloudKinds are the formats of installers that also make the machines.
func cloudKinds() []installer.Kind {
	return []installer.Kind{kubeone.Kind{}, kubeone.Secret{}, aksengine.Kind{}, openstack.Kind{}}
}

// cloudRenderers write those installers' parts.
func cloudRenderers() []installer.Renderer {
	return []installer.Renderer{&kubeone.MachineController{}, &openstack.MachineSet{}}
}
