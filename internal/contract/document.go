package contract

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/runwarrant/runwarrant/internal/safetext"
)

// document is a contract's text, parsed as YAML and not yet judged.
type document struct {
	name  string
	lines []string
	root  *yaml.Node
	// bangs holds the line and column of each ! in the text.
	bangs map[[2]int]bool
}

var errEmpty = errors.New("empty")

func (d *document) place(line int) string {
	if d.name == SetFlag {
		return d.name
	}
	return d.name + ":" + strconv.Itoa(line)
}

func parseDocument(data []byte, name string) (*document, error) {
	data, err := safetext.Decode(data)
	if err != nil {
		return nil, &Error{Place: name, Message: err.Error()}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	d := &document{name: name, lines: strings.Split(text, "\n"), bangs: map[[2]int]bool{}}
	if err := d.scan(); err != nil {
		return nil, err
	}
	for stream := yaml.NewDecoder(strings.NewReader(strings.Join(d.lines, "\n"))); ; {
		var next yaml.Node
		switch err := stream.Decode(&next); {
		case errors.Is(err, io.EOF) && d.root == nil:
			return nil, &Error{Place: d.place(1), Message: "the contract is empty; `runwarrant init` writes a working one", cause: errEmpty}
		case errors.Is(err, io.EOF):
			return d, nil
		case err != nil:
			return nil, d.syntaxError(err)
		case isNull(next.Content[0]):
		case d.root != nil:
			return nil, &Error{Place: d.place(next.Line), Message: "a second YAML document starts here; a file holds one contract, and `run` takes several files"}
		default:
			d.root = next.Content[0]
		}
	}
}

// scan refuses characters that would make the contract read otherwise than it
// looks, and empties lines of blanks, where YAML would stumble on a tab.
func (d *document) scan() error {
	for i, line := range d.lines {
		if strings.Contains(line, "\t") && strings.Trim(line, " \t") == "" {
			d.lines[i] = ""
		}
		column := 0
		for _, r := range line {
			column++
			if r == '!' {
				d.bangs[[2]int{i + 1, column}] = true
			}
			isSeparator := r == '\u2028' || r == '\u2029' // Of lines and of paragraphs.
			if r != '\t' && unicode.IsControl(r) || isSeparator {
				return &Error{Place: d.place(i + 1), Message: fmt.Sprintf("column %d holds the control character %U; remove it", column, r)}
			}
		}
	}
	return nil
}

// misread explains valid YAML that silently loses part of what its author typed, or gives "".
func (d *document) misread(n *yaml.Node) string {
	tagged := n.Style&yaml.TaggedStyle != 0
	taggedAsText := tagged && n.Tag == "!!str"
	lostBang := d.bangs[[2]int{n.Line, n.Column}] && n.Kind == yaml.ScalarNode && !taggedAsText
	if lostBang || tagged && !strings.HasPrefix(n.Tag, "!!") {
		return "YAML takes a leading ! for a tag and drops it; put the value in quotes"
	}
	if n.Kind != yaml.ScalarNode || n.Style != 0 {
		return ""
	}
	if first, _ := utf8.DecodeRuneInString(n.Value); first == '“' || first == '‘' {
		if last, _ := utf8.DecodeLastRuneInString(n.Value); last == '”' || last == '’' {
			return `curly quotes are not quotes to YAML; type " instead`
		}
	}
	comment := n.LineComment
	isNumberSign := len(comment) > 1 && comment[1] >= '0' && comment[1] <= '9'
	if isNumberSign && strings.ContainsFunc(n.Value, unicode.IsLetter) {
		return fmt.Sprintf("YAML takes %q for a comment and drops it; put the value in quotes, or a space after the #", safetext.Clip(comment, 40))
	}
	return ""
}

// syntaxError words the parser's complaint for someone who does not know YAML's corners.
func (d *document) syntaxError(err error) error {
	line, problem := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		number, text, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		problem = text
	}
	line = d.faultyLine(line, problem)
	text := d.lines[line-1]
	indent := text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsSpace))]
	hint := "check the indentation, quotes and brackets"
	switch {
	case strings.HasPrefix(text, "```"):
		hint = "remove the Markdown fence"
	case strings.Contains(text, ":\u00a0"), line > 1 && strings.Contains(d.lines[line-2], ":\u00a0"):
		hint = "a no-break space follows a colon here or on the line above; type a plain space"
	case strings.Trim(indent, " ") != "":
		hint = "indent with plain spaces, not tabs or other blanks"
	case strings.Contains(problem, "unknown escape"), strings.Contains(problem, "hexdecimal"):
		hint = `inside "double quotes" a backslash is written \\; or use 'single quotes'`
	case strings.Contains(problem, "alphabetic or numeric"), strings.Contains(problem, "unknown anchor"):
		hint = `a value that starts with * or & needs quotes, as in "**/*.go"`
	case strings.Contains(problem, "mapping values"):
		hint = `check the indentation, and put a value that holds ": " in quotes`
	case strings.Contains(problem, "cannot start any token"):
		hint = "a value that starts with @, ` or % needs quotes"
	case strings.Contains(problem, "max depth"):
		hint = "no key is nested so deep"
	}
	return &Error{Place: d.place(line), Message: "invalid YAML: " + safetext.Clip(problem, 200) + "; " + hint}
}

// faultyLine finds the first line with which the text has the problem. The
// parser itself names the start of the enclosing block, or no line at all.
func (d *document) faultyLine(from int, problem string) int {
	low, high := min(max(from, 1), len(d.lines)), len(d.lines)
	for low < high {
		middle := (low + high) / 2
		var node yaml.Node
		if err := yaml.Unmarshal([]byte(strings.Join(d.lines[:middle], "\n")+"\n"), &node); err != nil && strings.HasSuffix(err.Error(), problem) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
