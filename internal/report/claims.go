package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
)

type claimPatterns struct {
	clause, harmless, hedge, passes, changed, unchanged, addedTest *regexp.Regexp
}

var patterns = sync.OnceValue(func() claimPatterns {
	return claimPatterns{
		clause:    regexp.MustCompile(`[.!?;,]\s|\n| but | and `),
		harmless:  regexp.MustCompile(`\b(no|zero|0|without|with no) (test )?(failures?|errors?|failed|regressions?)`),
		hedge:     regexp.MustCompile(`\b(no|not|never|nothing|none|cannot|unable|should|would|might|if|once|until|some|most|other)\b|n['’]t\b`),
		passes:    regexp.MustCompile(`\b(tests?|checks?|suite|build|lint|all|everything)\b.*\b(pass(es|ed|ing)?|green|succeed(s|ed)?)\b`),
		changed:   regexp.MustCompile(`^\W*(i |i['’]ve |i have |also )?(fixed|changed|updated|added|removed|implemented|refactored|renamed|rewrote|edited)\b`),
		unchanged: regexp.MustCompile(`^\W*(i )?(made )?(no (code |file )?changes?( (is|are|was|were))?( needed| necessary| required| made)?|nothing (was )?changed|changed nothing)\W*$`),
		addedTest: regexp.MustCompile(`\b(added|wrote|created) (\w+ ){0,3}tests?\b`),
	}
})

// contradictions sets measurements against the agent's summary. Reading prose is
// guesswork, so it only sharpens the wording: a rejection is always set against an answer.
func contradictions(r *event.Result) []string {
	p := patterns()
	clauses := p.clause.Split(strings.ToLower(r.Handoff.Summary), -1)
	asserts := func(claim *regexp.Regexp) bool {
		return slices.ContainsFunc(clauses, func(clause string) bool {
			return claim.MatchString(clause) && !p.hedge.MatchString(p.harmless.ReplaceAllString(clause, ""))
		})
	}
	var failed, red, against []string
	counted, added := len(r.Checks) > 0, 0
	for _, c := range r.Checks {
		if !c.Passed {
			failed = append(failed, fmt.Sprintf("%s (exit %d)", c.Name, c.ExitCode))
			// A check can fail with its tests all green, as red_green does when none was red before.
			if c.ExitCode != 0 || c.Tests != nil && c.Tests.Failed > 0 {
				red = append(red, failed[len(failed)-1])
			}
		}
		counted = counted && c.Tests != nil
		if counted {
			added += c.Tests.New
		}
	}
	if len(red) > 0 && asserts(p.passes) {
		against = append(against, "it says that the tests pass, and "+phrase.Few(red, 3)+" did not")
	}
	leftNoTrace := len(r.Changed) == 0 && len(r.Artifacts) == 0 && len(r.Effects) == 0
	didNothing := r.Tree != "" && leftNoTrace
	if didNothing && asserts(p.changed) {
		against = append(against, "it says that it changed something, and no file changed")
	}
	if len(r.Changed) > 0 && slices.ContainsFunc(clauses, p.unchanged.MatchString) && !asserts(p.changed) {
		against = append(against, "it says that nothing changed, and "+count(len(r.Changed), "file")+" did")
	}
	addsNoTest := counted && added == 0 && len(red) == 0
	if addsNoTest && asserts(p.addedTest) {
		against = append(against, "it says that it added a test, and no check ran a new one")
	}
	finishedAndFailed := r.Verdict == event.Rejected && r.Handoff.Question == "" && !hasReason(r, event.CodeDenied)
	if against == nil && finishedAndFailed {
		against = append(against, "it handed the work in as done, and "+phrase.Join("", when(len(failed) > 0, phrase.Few(failed, 3)+" did not pass"), when(len(failed) == 0, "verification rejected it")))
	}
	return against
}
