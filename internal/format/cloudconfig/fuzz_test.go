package cloudconfig

import (
	"strings"
	"testing"

	"kubemoor/internal/rootfs/roottest"
)

func FuzzCheck(f *testing.F) {
	all, root := samples(f), roottest.New(f)
	for i, s := range all {
		f.Add(s.content, uint8(i), i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, content string, format uint8, isInTree bool) {
		view := drafted(t, root, content)
		for _, format := range []Format{"", all[int(format)%len(all)].format} {
			for _, p := range Check(view, Request{Path: configPath, Format: format, InTree: isInTree, Now: now}).Problems {
				if p.Message == "" || p.Fix == "" || p.At.Path == "" || p.At.Line < 0 || strings.Contains(p.Message, "\n") {
					t.Errorf("malformed problem %+v", p)
				}
			}
		}
	})
}

func FuzzOpenRC(f *testing.F) {
	root := roottest.New(f)
	f.Add(openRCFile)
	f.Add(openRCFile + "if [ -z \"${A}\" ]; then read -r OS_KEY; fi && B=$(c 'd') # e")
	f.Fuzz(func(t *testing.T, content string) {
		conf, err := inTreeConf(drafted(t, root, content), configPath)
		if err != nil {
			return
		}
		for _, p := range Check(drafted(t, root, conf), Request{Path: configPath, InTree: true}).Problems {
			if !p.Warning && !strings.Contains(conf, "ca-file") {
				t.Errorf("%s gives %+v", conf, p)
			}
		}
	})
}

func FuzzPassword(f *testing.F) {
	root := roottest.New(f)
	f.Add(`a#b;"c\ 'd`)
	f.Fuzz(func(t *testing.T, password string) { requireRoundTrip(t, root, password) })
}
