package catalog

import "testing"

func TestParseVersion(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want Version // unknown if the text must be refused
	}{
		"plain":           {"1.33.4", Version{33, 4}},
		"tag":             {"v1.33.4", Version{33, 4}},
		"minor only":      {"1.33", Minor(33)},
		"command output":  {" v1.11.0\n", Version{11, 0}},
		"RKE2":            {"v1.33.4+rke2r1", Version{33, 4}},
		"RKE2 directory":  {"v1.33.4-rke2r1-0a1b2c", Version{33, 4}},
		"Debian package":  {"1.33.4-1.1", Version{33, 4}},
		"RPM package":     {"1.33.4~rke2r1", Version{33, 4}},
		"image tag":       {"v1.33.4_vmware.1", Version{33, 4}},
		"pre-release":     {"v1.38.0-rc.0", Version{38, 0}},
		"empty":           {text: ""},
		"word":            {text: "latest"},
		"major only":      {text: "1"},
		"other major":     {text: "2.1.0"},
		"unstamped build": {text: "v0.0.0-master"},
		"minor zero":      {text: "1.0.7"},
		"negative minor":  {text: "1.-3"},
		"wildcard patch":  {text: "1.33.x"},
		"trailing dot":    {text: "1.33."},
		"four parts":      {text: "1.33.4.1"},
		"huge minor":      {text: "1.99999999999999999999"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := ParseVersion(test.text)
			if got != test.want || (err == nil) != test.want.Known() {
				t.Errorf("ParseVersion(%q) = %s, %v; want %s", test.text, got, err, test.want)
			}
		})
	}
}

func TestVersionDescribesItself(t *testing.T) {
	for text, test := range map[string]struct {
		version  Version
		inTables bool
	}{
		"unknown": {Version{}, false},
		"1.10.13": {Version{10, 13}, false},
		"1.11.0":  {Version{11, 0}, true},
		"1.37":    {Minor(37), true},
		"1.99.0":  {Version{99, 0}, false},
	} {
		t.Run(text, func(t *testing.T) {
			if got := test.version; got.String() != text || got.InTables() != test.inTables {
				t.Errorf("got %s, in the tables: %t", got, got.InTables())
			}
		})
	}
}

func TestVersionOrder(t *testing.T) {
	ascending := []Version{{}, {9, 11}, {33, 0}, {33, 4}, {33, 10}, Minor(33), {34, 0}}
	for i, a := range ascending {
		for j, b := range ascending {
			if a.Before(b) != (i < j) {
				t.Errorf("%s.Before(%s) = %t", a, b, a.Before(b))
			}
		}
	}
}

func TestReached(t *testing.T) {
	for name, test := range map[string]struct {
		version Version
		minor   int
		want    bool
	}{
		"last patch before": {Minor(32), 33, false},
		"first patch":       {Version{33, 0}, 33, true},
		"later":             {Version{34, 0}, 33, true},
		"never":             {Minor(33), 0, false},
		"unknown version":   {Version{}, 11, false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := test.version.Reached(test.minor); got != test.want {
				t.Errorf("%s.Reached(%d) = %t", test.version, test.minor, got)
			}
		})
	}
}

func FuzzParseVersion(f *testing.F) {
	for _, seed := range []string{"1.33", " v1.33.4+rke2r1\n", "1.033.04-1", "1.33.1048577"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		version, err := ParseVersion(text)
		if err != nil {
			return
		}
		if again, err := ParseVersion(version.String()); err != nil || again != version || Minor(version.Minor).Before(version) {
			t.Errorf("%q reads as %s, which reads as %s, %v", text, version, again, err)
		}
	})
}
