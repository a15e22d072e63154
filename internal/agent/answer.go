package agent

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// The bounds on the agent's words in a result. The logs have the rest.
const (
	maxText  = 64 << 10
	maxItem  = 2 << 10
	maxItems = 100
)

// said is a structured answer of either stage.
type said struct {
	Status   string          `json:"status"`
	Summary  string          `json:"summary"`
	Question string          `json:"question"`
	Review   texts           `json:"review"`
	Risks    texts           `json:"risks"`
	Actions  texts           `json:"actions"`
	Commit   texts           `json:"commit"`
	Branch   texts           `json:"branch"`
	Answer   json.RawMessage `json:"answer"`

	Cause     string `json:"cause"`
	Reproduce string `json:"reproduce"`
	Files     texts  `json:"files"`
	Checks    texts  `json:"checks"`
}

// texts is a list of strings, read as leniently as models write it.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		items = []json.RawMessage{data}
	}
	for _, item := range items[:min(len(items), maxItems)] {
		var text string
		if json.Unmarshal(item, &text) != nil {
			text = string(item)
		}
		if strings.TrimSpace(text) != "" {
			*t = append(*t, text)
		}
	}
	return nil
}

// ParseAnswer reads a JSON object of the form that Schema describes. For
// anything else it returns an Answer that is not Given.
func ParseAnswer(stage string, data []byte) Answer {
	var s said
	var keys map[string]json.RawMessage
	if json.Unmarshal(data, &keys) != nil || json.Unmarshal(data, &s) != nil {
		return Answer{}
	}
	// A model that must fill every field writes "none" for a question, so the status decides.
	saysNothingElse := s.Status == "" && s.Summary == "" && s.Cause == ""
	blocked := strings.EqualFold(s.Status, statusBlocked) || s.Question != "" && saysNothingElse
	handoff := &event.Handoff{Summary: s.Summary, Review: s.Review, Risks: s.Risks, Actions: s.Actions, Answer: s.Answer}
	handoff.Commit, handoff.Branch = strings.Join(s.Commit, "\n"), strings.Join(s.Branch, " ")
	switch {
	case blocked:
		handoff.Question = cmp.Or(strings.TrimSpace(s.Question), s.Summary, s.Cause, "The agent is blocked and did not say why.")
		return Answer{Handoff: handoff}
	case stage == StagePlan && (keys["cause"] != nil || keys["summary"] != nil):
		return Answer{Plan: &event.Plan{Cause: cmp.Or(s.Cause, s.Summary), Reproduce: s.Reproduce, Files: s.Files, Risks: s.Risks, Checks: s.Checks}}
	case stage != StagePlan && keys["summary"] != nil:
		return Answer{Handoff: handoff}
	}
	return Answer{}
}

// ReadText is the answer of an agent that ends with free text: a structured
// answer if the text is one or ends with one, and otherwise the text itself.
func ReadText(stage, text string) Answer {
	text = strings.TrimSpace(text)
	value := LastJSON(text)
	if answer := ParseAnswer(stage, value); answer.Given() {
		return answer
	}
	if stage == StagePlan {
		return Answer{Plan: &event.Plan{Cause: text}}
	}
	return Answer{Handoff: &event.Handoff{Summary: text}}
}

// LastJSON returns the JSON value that text is or ends with, on lines of its
// own or in a code fence, or nil.
func LastJSON(text string) []byte {
	text = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "```"))
	starts := []int{0, strings.LastIndex(text, "\n{") + 1, strings.LastIndex(text, "\n[") + 1}
	for _, start := range starts {
		if value := []byte(text[start:]); json.Valid(value) {
			return value
		}
	}
	return nil
}

// tidy returns the answer as it is stored: redacted, then bounded.
func (a Answer) tidy(redactor *redact.Redactor) (*event.Handoff, *event.Plan) {
	tidyText := func(texts ...*string) {
		for _, text := range texts {
			*text = safetext.Clip(redactor.String(*text), maxText)
		}
	}
	tidyLists := func(lists ...[]string) {
		for _, list := range lists {
			for i, item := range list {
				list[i] = safetext.Clip(redactor.String(item), maxItem)
			}
		}
	}
	if h := a.Handoff; h != nil {
		tidyText(&h.Summary, &h.Question, &h.Commit, &h.Branch)
		tidyLists(h.Review, h.Risks, h.Actions)
		h.Answer = redactor.JSON(h.Answer)
	}
	if p := a.Plan; p != nil {
		tidyText(&p.Cause, &p.Reproduce)
		tidyLists(p.Files, p.Risks, p.Checks)
	}
	return a.Handoff, a.Plan
}
