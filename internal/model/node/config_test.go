package node

import (
	"fmt"
	"io/fs"
	"testing"
)

func TestAFileThatOnlyWeCannotReadStopsNoComponent(t *testing.T) {
	var config Config
	if config.FailToRead("/f", fs.ErrNotExist) || config.Unreadable {
		t.Error("an absent file is absent for its consumer too")
	}
	if !config.FailToRead("/f", fmt.Errorf("read: %w", fs.ErrPermission)) || !config.Unreadable || config.Findings[0].Fatal {
		t.Errorf("got %+v", config)
	}
}

func TestHostPathTakesTheInnermostMount(t *testing.T) {
	pod := Component{Manifest: "/m", Mounts: []Mount{{Host: "/a", Pod: "/etc/k/cloud"}, {Host: "/b", Pod: "/etc/k/"}}}
	for name, want := range map[string]string{"/etc/k/cloud": "/a", "/etc/k/cloud/c": "/a/c", "/etc/k/cloud.conf": "/b/cloud.conf", "/etc/kube": ""} {
		if got, mounted := pod.HostPath(name); mounted != (want != "") || mounted && got != want {
			t.Errorf("%s: got %q, %v", name, got, mounted)
		}
	}
}
