package unittest

import "strings"

func (g *Generator) unitFile(stem string, isFragment bool) string {
	lines := []string{"[Service]"}
	if g.chance(30) {
		lines = []string{"# generated", "[Unit]", "Description=generated", "", "[Service]"}
	}
	if !isFragment && g.nasty() {
		lines = nil
	}
	for range g.random.IntN(5) {
		lines = append(lines, g.directive(stem))
	}
	if isFragment || g.chance(25) {
		if !isFragment && !g.nasty() {
			lines = append(lines, "ExecStart=")
		}
		lines = append(lines, g.execStart(stem))
	}
	for range g.random.IntN(3) {
		lines = append(lines, g.directive(stem))
	}
	return g.encode(lines)
}

func (g *Generator) directive(stem string) string {
	folder := "/etc/generated/" + stem + "/"
	if g.nasty() {
		return g.pick("Environment=", "EnvironmentFile=", "UnsetEnvironment=", "UnsetEnvironment="+g.variable(), "UnsetEnvironment=C=--default",
			"[Install]", "[Service", "[service]", "# comment \\", "; comment", "# caf\xe9", "X-Note=caf\xe9", "X-Note=a \\", "no equals sign",
			"environment=A=--misspelt", "Environment=A=--one --two B=--three", "Environment="+g.noise(), "Environment=A=1\x00Environment=B=2",
			`EnvironmentFile="`+folder+`three"`, "EnvironmentFile="+folder+"../x", "EnvironmentFile="+folder+"*.none", "EnvironmentFile=-"+folder,
			"EnvironmentFile="+folder, "EnvironmentFile=/dev/null", "WorkingDirectory=relative", "WorkingDirectory=-relative",
			`ExecStartPre=/bin/true "open`, `ExecStartPre=-/bin/true "open`, "ExecReload=bin/true", "ExecStop=/bin/true %z")
	}
	switch g.random.IntN(10) {
	case 0, 1, 2:
		return "EnvironmentFile=" + g.pick("-", "-", "-", "-", "") + folder + g.pick("one.env", "two.env", "three", "*.env", "t[!x]?.env", "./three")
	case 3:
		return g.pick("", "# comment", "Nice=1", "WorkingDirectory=/tmp")
	}
	return g.pick("Environment=", "Environment=", "  Environment = ") + g.some(2, g.item, g.unitGap)
}

func (g *Generator) unitGap() string {
	return g.pick(" ", " ", " ", " ", "  ", "\t", " \\\n  ", " \\\n  ", "\\\n", " \\\n# comment\n\t", " \\\n ; comment \\\n  ")
}

func (g *Generator) item() string {
	name := g.variable()
	words := func(quote string) string {
		return g.some(3, func() string { return g.word(quote) + g.pick("", "", "", "", "", "%N", "%%", `\x21`) }, g.unitGap)
	}
	switch g.random.IntN(8) {
	case 0:
		return name + "=" + g.pick("", g.flag())
	case 1:
		return name + `="` + words("'") + `"`
	case 2:
		return "'" + name + "=" + words(`"`) + "'"
	case 3:
		return `"` + name + "=" + words(`\"`) + `"`
	}
	return `"` + name + "=" + words("'") + `"`
}

func (g *Generator) execStart(stem string) string {
	program := g.pick("", "", "", "", "", "", "", "", "-", "+", ":", "!", "-!!") + Program(stem)
	if g.chance(5) {
		program = "@" + Program(stem) + " zero"
	} else if g.chance(5) {
		program = `"` + program + `"`
	}
	unused := append([]string(nil), Variables...)
	g.random.Shuffle(len(unused), func(i, j int) { unused[i], unused[j] = unused[j], unused[i] })
	word := func() string {
		if len(unused) == 0 || g.chance(35) {
			return g.pick(g.word(`"`), g.word("'"), g.flag()+g.pick("%n", "%N%i", "%p%I%j", "%H", "%t/%f", "%P%J%l", "%u%h%y", "%o%w%m", "$$", "$A"), `\;`)
		}
		name := unused[0]
		if !g.nasty() {
			unused = unused[1:]
		}
		return strings.ReplaceAll(g.pick("$V", "$V", "$V", "$V", "$V", `"$V"`, "${V}", "--x=${V}", `--x="${V}",y`), "V", name)
	}
	end := ""
	if g.nasty() {
		end = g.pick(" \\\n", " \\", " \\ ", " ;", " ; /bin/true")
	}
	return "ExecStart=" + program + g.unitGap() + g.some(6, word, g.unitGap) + end
}

func (g *Generator) envFile() string {
	var lines []string
	for range g.random.IntN(4) {
		if g.chance(25) {
			lines = append(lines, g.pick("", "# comment", "; it's", "  # A=--commented"))
		}
		if g.nasty() {
			lines = append(lines, g.pick("# comment \\", "export A=--exported", "junk", "=x", "1A=x", "# caf\xe9", "B=caf\xe9", "B=\uffff", "\x00", g.noise()))
		}
		lines = append(lines, g.pick("", "", "", " ")+g.variable()+g.pick("=", "=", "=", " = ")+g.envValue())
	}
	return g.encode(lines)
}

func (g *Generator) envValue() string {
	words := func(quote string, gaps ...string) string {
		return g.some(4, func() string { return g.word(quote) }, func() string { return g.pick(append(gaps, " ", " ", " ", "  ", "\t")...) })
	}
	end := g.pick("", "", "", "", "", "", " ")
	if g.nasty() {
		end = g.pick(" # note", "\\", ` "more"`, `"`)
	}
	switch g.random.IntN(8) {
	case 0:
		return g.pick("", `""`, "''", `" "`) + end
	case 1:
		return "'" + words(`"`, "\n") + "'" + end
	case 2, 3:
		return g.pick("", "", "", "\\\n  ") + words(g.pick(`"`, "'"), " \\\n  ") + end
	}
	return `"` + words(g.pick(`\"`, "'"), " \\\n  ", "\n  ") + `"` + end
}
