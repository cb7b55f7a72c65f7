package cloudconfig

import (
	"strings"
	"time"

	"gopkg.in/gcfg.v1/types"

	"kubemoor/internal/rootfs"
)

// iniSchema is what one consumer knows of a gcfg file.
type iniSchema struct {
	sections map[string]keys
	// repeated is the section, if any, that takes a subsection name.
	repeated string
	// strict is set if an unknown section or key stops the consumer.
	strict bool
	// openEnded is set if our list for [Global] is not complete.
	openEnded bool
	// instead maps the usual mistakes in [Global] to the right key.
	instead map[string]string
	// ccmOnly holds what the CCM knows, to explain an in-tree refusal.
	ccmOnly map[string]keys
}

// iniFile holds the known settings of a gcfg file.
type iniFile struct {
	whole    rootfs.Place
	sections map[string]section
	// repeats holds the repeated sections in the order of the file.
	repeats []subsection
	// mistaken maps a key to the setting that was meant to be it.
	mistaken map[string]setting
}

type subsection struct {
	section
	name string
}

func (f *iniFile) section(name string) section {
	if s, ok := f.sections[name]; ok {
		return s
	}
	return newSection(f.whole)
}

// open returns the section that an entry belongs to, adding it if it is new.
func (f *iniFile) open(name string, repeated bool, entry iniEntry, at rootfs.Place) section {
	id := name + "\n" + entry.subsection
	if !repeated {
		id = name
	}
	s, ok := f.sections[id]
	if !ok {
		s = newSection(at)
		f.sections[id] = s
		if repeated {
			f.repeats = append(f.repeats, subsection{s, entry.subsection})
		}
	}
	return s
}

// readINI checks syntax, names and types. It reports false on a syntax error.
func (c *checker) readINI(f file, schema iniSchema) (*iniFile, bool) {
	entries, ok := c.parseINI(f)
	ini := &iniFile{whole: f.whole(), sections: map[string]section{}, mistaken: map[string]setting{}}
	final := map[rootfs.Place]iniEntry{}
	for _, entry := range entries {
		at := f.line(entry.line)
		name, known := findFold(schema.sections, entry.section)
		if !known || entry.subsection != "" && name != schema.repeated {
			if entry.key == "" {
				c.unknownSection(schema, entry, at)
			}
			continue
		}
		s := ini.open(name, name == schema.repeated, entry, at)
		if key, known := findFold(schema.sections[name], entry.key); known {
			t := schema.sections[name][key]
			if t != list {
				delete(final, s.values[key].at)
			}
			c.store(s, c.decodeINI(entry, setting{key: key, at: at}, t), t)
			final[at] = entry
		} else if entry.key != "" {
			c.unknownKey(ini, schema, name, entry, at)
		}
	}
	for _, entry := range entries {
		if at := f.line(entry.line); final[at] == entry {
			name, _ := findFold(schema.sections, entry.section)
			key, _ := findFold(schema.sections[name], entry.key)
			c.checkQuoting(entry, key, schema.sections[name][key], at)
		}
	}
	return ini, ok
}

func findFold[V any](known map[string]V, name string) (string, bool) {
	for candidate := range known {
		if strings.EqualFold(candidate, name) {
			return candidate, true
		}
	}
	return "", false
}

func (c *checker) decodeINI(entry iniEntry, s setting, t valueType) setting {
	s.value = entry.value
	var err error
	switch t {
	case boolean:
		on := entry.bare
		if !on {
			on, err = types.ParseBool(entry.value)
		}
		if s.value = ""; on {
			s.value = "true"
		}
	case integer:
		err = types.ParseInt(new(int), entry.value, types.Dec|types.Hex)
	case unsigned:
		err = types.ParseInt(new(uint), entry.value, types.Dec|types.Hex)
	case duration:
		_, err = time.ParseDuration(entry.value)
	}
	if err != nil || entry.bare && (t == text || t == secret) {
		c.invalid(failure, s.at, s.key+" needs "+t.String(), "Correct the value, or remove the line.")
	}
	return s
}

// checkQuoting finds values that parse, but not as their author meant.
func (c *checker) checkQuoting(entry iniEntry, key string, t valueType, at rootfs.Place) {
	encloses := func(opening, closing string) bool {
		return len(entry.written) > 1 && strings.HasPrefix(entry.written, opening) && strings.HasSuffix(entry.written, closing)
	}
	switch {
	case t != text && t != secret && t != list:
	case entry.cut:
		c.invalid(warningIf(t != secret), at, key+" is cut short: an unquoted # or ; starts a comment, even inside a word", quoteValue)
	case encloses("'", "'"), encloses("“", "”"), encloses("‘", "’"):
		c.invalid(warning, at, "the quotes around "+key+" become part of its value: only straight double quotes quote", quoteValue)
	case t == secret && !encloses(`"`, `"`) && strings.Count(entry.written, `"`) > strings.Count(entry.value, `"`):
		c.invalid(warning, at, "the double quotes inside "+key+" are dropped from its value", quoteValue)
	}
}

func (c *checker) unknownSection(schema iniSchema, entry iniEntry, at rootfs.Place) {
	if c.isFull(warningIf(!schema.strict)) {
		return
	}
	what, fix := "this section", "Remove the section."
	meant := nearest(entry.section, schema.sections)
	if name, ok := findFold(schema.ccmOnly, entry.section); ok && meant != name {
		what, fix, meant = "["+name+"]", "Remove it until the node has moved to the external provider.", ""
	} else if meant != "" {
		fix = "Write [" + meant + "]."
	}
	// One file often serves a CSI driver too, so other sections are normal.
	if schema.strict || meant != "" {
		c.unknownName(schema.strict, at, what, fix)
	}
}

func (c *checker) unknownKey(ini *iniFile, schema iniSchema, sectionName string, entry iniEntry, at rootfs.Place) {
	if key, ok := findFold(schema.instead, entry.key); ok && sectionName == "Global" && schema.knowsGlobal(schema.instead[key]) {
		ini.mistaken[schema.instead[key]] = setting{key: key, value: entry.value, at: at}
		c.unknownName(schema.strict, at, key, "Write "+schema.instead[key]+" instead.")
		return
	}
	if c.isFull(warningIf(!schema.strict)) {
		return
	}
	what, fix := "this key in ["+sectionName+"]", "Remove the line. If it continues the value above, join the two."
	meant := nearest(entry.key, schema.sections[sectionName])
	if key, ok := findFold(schema.ccmOnly[sectionName], entry.key); ok {
		what, fix = key, "Remove it until the node has moved to the external provider."
	} else if meant != "" {
		fix = "Write " + meant + ", if that was meant."
	}
	// The other sections gain and lose keys from release to release.
	if schema.strict || meant != "" || sectionName == "Global" && !schema.openEnded {
		c.unknownName(schema.strict, at, what, fix)
	}
}

func (s iniSchema) knowsGlobal(key string) bool {
	_, ok := s.sections["Global"][key]
	return ok
}

func (c *checker) unknownName(strict bool, at rootfs.Place, what, fix string) {
	if strict {
		c.invalid(failure, at, "the in-tree provider does not know "+what+", and refuses the file", fix)
	} else {
		c.invalid(warning, at, "the provider does not know "+what+", so it has no effect", fix)
	}
}
