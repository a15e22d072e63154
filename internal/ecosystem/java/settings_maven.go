package java

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// pomSetting is an element of a POM that can bear on how tests are run: a section with plugins, or a property.
type pomSetting struct {
	name       string
	isProperty bool
	start, end int
}

// pom is the places in one that grafting needs. The two ends are where those elements' closing tags start.
type pom struct {
	source                    []byte
	settings                  []pomSetting
	propertiesEnd, projectEnd int
}

// productProperty matches the properties that say what is built, and from which releases.
const productProperty ecosystem.Pattern = `(?i)^version|version$|^revision$|^maven\.compiler\.(source|target|release)$|encoding$`

func readPOM(source []byte) (p pom, ok bool) {
	p.source = source
	decoder := xml.NewDecoder(bytes.NewReader(source))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	var names []string
	var starts []int
	for {
		at := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err != nil {
			return p, errors.Is(err, io.EOF) && p.projectEnd > 0
		}
		switch token := token.(type) {
		case xml.StartElement:
			names, starts = append(names, token.Name.Local), append(starts, at)
		case xml.EndElement:
			last := len(names) - 1
			p.note(strings.Join(names, "/"), starts[last], at, int(decoder.InputOffset()))
			names, starts = names[:last], starts[:last]
		}
	}
}

// note takes an element by its path, and by where it starts, where its closing tag does, and where it ends.
func (p *pom) note(element string, start, closing, end int) {
	property, isProperty := strings.CutPrefix(element, "project/properties/")
	switch {
	case element == "project":
		p.projectEnd = closing
	case element == "project/properties" && closing < end:
		p.propertiesEnd = closing
	case element == "project/build" || element == "project/profiles":
		p.settings = append(p.settings, pomSetting{name: element, start: start, end: end})
	case isProperty && !strings.Contains(property, "/") && !productProperty.In(property):
		p.settings = append(p.settings, pomSetting{name: property, isProperty: true, start: start, end: end})
	}
}

// graftPOM gives a POM the donor's plugins, profiles and switches. Its dependencies and modules stay.
func graftPOM(code, donor []byte) []byte {
	into, isWhole := readPOM(code)
	if !isWhole || !slices.Equal(localJars(code), localJars(donor)) {
		return donor
	}
	from, _ := readPOM(donor)
	isRelease := func(s pomSetting) bool {
		isUsedAsVersion := s.isProperty && bytes.Contains(code, []byte("<version>${"+s.name+"}</version>"))
		// Only if it looks like one on both sides, or a switch could be passed off as a release.
		return isUsedAsVersion && into.isNumberOrAbsent(s.name) && from.isNumberOrAbsent(s.name)
	}
	own, offered := slices.DeleteFunc(slices.Clone(into.settings), isRelease), slices.DeleteFunc(slices.Clone(from.settings), isRelease)

	var edits []replacement
	for _, s := range own {
		edit := replacement{start: s.start, end: s.end}
		if at := slices.IndexFunc(offered, func(o pomSetting) bool { return o.name == s.name }); at >= 0 {
			edit.text, offered = from.text(offered[at]), slices.Delete(offered, at, at+1)
		}
		edits = append(edits, edit)
	}
	var properties, sections string
	for _, s := range offered {
		if s.isProperty {
			properties += from.text(s) + "\n"
		} else {
			sections += from.text(s) + "\n"
		}
	}
	if into.propertiesEnd > 0 {
		edits = append(edits, replacement{into.propertiesEnd, into.propertiesEnd, properties})
	} else if properties != "" {
		sections += "<properties>\n" + properties + "</properties>\n"
	}
	return replace(code, append(edits, replacement{into.projectEnd, into.projectEnd, sections}))
}

// localJars lists the dependencies that are files of the project, any of which can stand in for a test library.
func localJars(source []byte) []string {
	const systemPath ecosystem.Pattern = `<systemPath\s*>[^<]*`
	return systemPath.Regexp().FindAllString(string(source), -1)
}

func (p pom) text(s pomSetting) string { return string(p.source[s.start:s.end]) }

func (p pom) isNumberOrAbsent(property string) bool {
	const number ecosystem.Pattern = `^<[^>]*>\s*\d`
	return !slices.ContainsFunc(p.settings, func(s pomSetting) bool { return s.name == property && !number.In(p.text(s)) })
}

// replacement puts a text in the place of some bytes.
type replacement struct {
	start, end int
	text       string
}

func replace(source []byte, edits []replacement) (result []byte) {
	slices.SortStableFunc(edits, func(a, b replacement) int { return a.start - b.start })
	done := 0
	for _, edit := range edits {
		result, done = append(append(result, source[done:edit.start]...), edit.text...), edit.end
	}
	return append(result, source[done:]...)
}
