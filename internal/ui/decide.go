package ui

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// decide takes the form under a run.
func (s *Server) decide(w http.ResponseWriter, r *http.Request) error {
	run, result, err := readRun(s.store, r.PathValue("id"))
	if err != nil {
		return err
	}
	a := action{Kind: r.PathValue("decision"), Runs: []shownRun{{run.ID, r.PostFormValue("shown")}}, Text: typed(r.PostFormValue("note"))}
	if !slices.Contains([]string{event.ActionApprove, event.ActionDeny, event.ActionCancel, actionRevise, actionTakeTests}, a.Kind) {
		return errNoPage
	}
	if a.Kind == actionRevise {
		a.Text = revisionTask(r.PostForm)
		if a.Text == "" {
			return refusal{errors.New("there is nothing to send back yet; comment on a line, or write a note"), runAddress(run.ID)}
		}
	}
	id, err := a.begin(result.Repo)
	if err != nil {
		return refusal{err, runAddress(run.ID)}
	}
	// The script forgets its draft for the run that "sent" names.
	http.Redirect(w, r, runAddress(id)+"?sent="+url.QueryEscape(run.ID), http.StatusSeeOther)
	return nil
}

// typed is text from a form, whose lines a browser ends with CRLF.
func typed(field string) string { return strings.TrimSpace(strings.ReplaceAll(field, "\r\n", "\n")) }

// revisionTask makes one task of the note and of each comment, with the line that it is on.
func revisionTask(form url.Values) string {
	const longestLine = 300
	places, lines := form["place"], form["code"]
	var comments []string
	for i, comment := range form["comment"] {
		comment = typed(comment)
		if comment != "" && i < min(len(places), len(lines)) {
			code := safetext.Clip(safetext.Line(strings.TrimSpace(lines[i])), longestLine)
			comments = append(comments, fmt.Sprintf("%s\n> %s\n%s", safetext.Line(places[i]), code, comment))
		}
	}
	if comments != nil {
		comments = slices.Insert(comments, 0, "Address these comments on your change. Each gives a place, quotes the line there, and says what is wanted.")
	}
	return phrase.Join("\n\n", typed(form.Get("note")), strings.Join(comments, "\n\n"))
}
