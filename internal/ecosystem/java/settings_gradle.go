package java

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// A Gradle script is a program, and any statement of it can reach the tests. So all of it is machinery
// but the lines that plainly do no more than name a dependency, a subproject or a release.

const (
	quoted = `(?:"(?:[^"$\\]|\$[\w.]+|\$\{[\w.]+\})*"|'[^'\\]*')`
	// dependencyLine is a configuration and a notation: coordinates, a catalog's entry, or a call such as project(":a").
	dependencyLine ecosystem.Pattern = `^(?:\w*(?i:implementation|api|compile|runtime|only|processor|classpath)|kapt\w*|ksp\w*)` +
		`[ (]+(?:(?:platform|enforcedPlatform|project|kotlin|testFixtures)\()*` +
		`(?:libs\.[\w.]+|(?:(?:\w+ ?[:=] *)?` + quoted + `(?:, *)?)+)\)*$`
	releaseLine       ecosystem.Pattern = `^(?:def |va[lr] |ext\.)?[\w.]*[vV]ersion *= *["']?\d[\w.+-]*["']?$`
	subprojectLine    ecosystem.Pattern = `^include[ (]+(?:` + quoted + `(?:, *)?)+\)?$`
	opensDependencies ecosystem.Pattern = `^dependencies *\{$`
	// usualLine is what any new subproject's script has.
	usualLine ecosystem.Pattern = `^(?:[\s{}]|plugins|repositories|mavenCentral\(\)|useJUnitPlatform\(\)|(?:tasks\.)?test\b|kotlin\("jvm"\)|` +
		`(?:id[ (])?["'\x60]?(?:java-library|java|application)["'\x60]?\)?)+$`
)

// gradleScript is one taken apart by lines.
type gradleScript struct {
	// machinery has no blank lines, comments or indents, and so serves to compare.
	machinery []string
	// rest is the script without the dependencies and subprojects at its top level, which are in product.
	rest, product string
}

func readGradleScript(source []byte) (s gradleScript) {
	var rest, dependencies, subprojects strings.Builder
	// block is the indent of the dependencies block that the line is in.
	block, inBlock := "", false
	for line := range strings.Lines(string(ecosystem.Clean(source))) {
		text := strings.TrimSpace(line)
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		text, _, _ = strings.Cut(text, " // ")
		isDependency := inBlock && dependencyLine.In(text)
		switch {
		case isDependency && block == "":
			dependencies.WriteString("    " + text + "\n")
			continue
		case indent == "" && subprojectLine.In(text):
			subprojects.WriteString(text + "\n")
			continue
		case opensDependencies.In(text):
			block, inBlock = indent, true
		case inBlock && text == "}" && indent == block:
			inBlock = false
		case isDependency, releaseLine.In(text):
		default:
			// A comment that could end a longer one, or a line with what was taken for one, counts whole.
			if whole := strings.TrimSpace(line); whole != "" && (!strings.HasPrefix(whole, "//") || strings.Contains(whole, "*/")) {
				s.machinery = append(s.machinery, whole)
			}
		}
		rest.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	s.rest, s.product = rest.String(), subprojects.String()
	if dependencies.Len() > 0 {
		s.product += "dependencies {\n" + dependencies.String() + "}\n"
	}
	return s
}

// graftGradleScript gives the donor's script with the other's dependencies and subprojects, unless only such things differ.
func graftGradleScript(code, donor []byte) []byte {
	into, from := readGradleScript(code), readGradleScript(donor)
	isUsualAndNew := len(donor) == 0 && !slices.ContainsFunc(into.machinery, func(line string) bool { return !usualLine.In(line) })
	if isUsualAndNew || slices.Equal(into.machinery, from.machinery) {
		return code
	}
	return []byte(from.rest + into.product)
}
