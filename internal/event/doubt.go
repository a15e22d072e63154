package event

import "fmt"

// Doubt is a true statement about one line of a change, which the checks do not settle. It never rejects.
type Doubt struct {
	Code Code `json:"code"`
	// Path and Line are the place in the changed tree. A doubt about the whole change has neither.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Lines is how many lines it covers from there, if more than one.
	Lines int `json:"lines,omitempty"`
	// Grave marks the kinds that wait for a person by default.
	Grave   bool   `json:"grave"`
	Message string `json:"message"`
	// Detail is what shows it, such as an input with its old and new result.
	Detail string `json:"detail,omitempty"`
	// Explanation is what the agent says of it. That is never evidence, and does not remove it.
	Explanation string `json:"explanation,omitempty"`
	// HeldOut marks a doubt that rests on a held-out check, and so never goes back to the agent.
	HeldOut bool `json:"held_out,omitempty"`
}

// Place gives the doubt's file and first line, as in "a.go:7", as far as it has them.
func (d Doubt) Place() string {
	if d.Line == 0 {
		return d.Path
	}
	return fmt.Sprintf("%s:%d", d.Path, d.Line)
}

// Mark says what the checks showed of one changed line.
type Mark string

// The marks.
const (
	// Held means that a check fails when the line is altered or undone.
	Held Mark = "held"
	// Run means that a check runs the line, and no more was shown: it passes with the line altered, or the line has nothing to alter.
	Run Mark = "run"
	// Unseen means that no check runs the line, or opens its file.
	Unseen Mark = "unseen"
	// Untried means that nothing was shown either way, as when the budget ran out.
	Untried Mark = "untried"
)

// Proof counts a change's lines of code by their marks. Tests, comments and layout are not counted.
type Proof struct {
	Lines   int `json:"lines"`
	Held    int `json:"held"`
	Run     int `json:"run"`
	Unseen  int `json:"unseen"`
	Untried int `json:"untried"`
	// Marks gives each of those lines, in order of path and line.
	Marks []MarkedLines `json:"marks,omitempty"`
}

// MarkedLines are lines of the changed tree that have the same mark. To is the last of them.
type MarkedLines struct {
	Path string `json:"path"`
	From int    `json:"from"`
	To   int    `json:"to"`
	Mark Mark   `json:"mark"`
}
