package document

import "testing"

func FuzzAnEditIsMadeOrRefused(f *testing.F) {
	for _, seed := range []string{"a:\n  b: [1, {c: ${d}}] # e\n", "{\"a\": {\"b\": []}}", "a: &x\n  b:\n  - |\n    t\nc: *x\n", "- a: !!map {b: }\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, edit := range []func(*Document){
			func(d *Document) { d.Set(Int(1), "a", "b") },
			func(d *Document) { d.Append(Int(1), "a", "b") },
			func(d *Document) { d.Remove("a", "b") },
			func(d *Document) { d.Remove("a", "b", "0") },
			func(d *Document) {
				if top, err := d.Expanded(); err == nil {
					d.Rewrite(top)
				}
			},
		} {
			file, err := Parse("f", data)
			if err != nil || len(file.Documents) == 0 {
				return
			}
			edit(file.Documents[0])
			if _, err := Parse("f", file.Bytes()); err != nil {
				t.Fatalf("%q became %q: %v", data, file.Bytes(), err)
			}
		}
	})
}
