package ui

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/store"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(err error) { must(0, err) }

// testInbox is a server over a store of made-up runs.
type testInbox struct {
	*Server
	t    testing.TB
	base string
	stop func()
}

func serve(t testing.TB) *testInbox {
	home := t.TempDir()
	s := must(Listen(&store.Store{Home: home, Cache: filepath.Join(home, "cache")}, "/src/billing", 0))
	ctx, stop := context.WithCancel(t.Context())
	go func() { _ = s.Serve(ctx) }()
	return &testInbox{s, t, "http://" + s.listener.Addr().String(), stop}
}

// add stores a run with those files and events. One that is running stays held.
func (in *testInbox) add(age time.Duration, result event.Result, files map[string]string, events ...event.Event) string {
	run := must(in.store.Create())
	result.Created, result.Revision, result.Agent = time.Now().Add(-age), strings.Repeat("4f1c09ab", 5), &event.Agent{Kind: "command", Millis: 141_000}
	result.Started, result.Accepted, result.Attempts = result.Verdict != event.Queued, result.Verdict == event.Accepted, max(result.Attempts, 1)
	if !result.Verdict.Pending() {
		result.Answered, result.Ended, result.Usage = true, result.Created.Add(163*time.Second), event.Usage{Requests: 14, InputTokens: 181_000, OutputTokens: 3420, CostUSD: 0.42}
	}
	if result.Changed != nil {
		result.Tree = strings.Repeat("9be2", 10)
	}
	log := must(run.OpenLog(nil))
	for _, e := range events {
		check(log.Record(e))
	}
	check(log.Close())
	for name, content := range files {
		check(run.WriteFile(name, []byte(content)))
	}
	check(run.Save(&result))
	if result.Verdict == event.Running {
		in.t.Cleanup(run.Release)
	} else {
		run.Release()
	}
	return run.ID
}

const hostile = `<img src=x onerror="document.title='ran'"></textarea></pre><script>document.title='ran'</script>"'` + "\x1b[2J\u202e"

const feePatch = `diff --git a/src/fee.js b/src/fee.js
index 1..2 100644
--- a/src/fee.js
+++ b/src/fee.js
@@ -12,7 +12,12 @@ const GRACE_DAYS = 3;
 // lateFee is what an overdue invoice owes, in cents.
 export function lateFee(invoice, today) {
-  const days = daysBetween(invoice.due, today);
-  return invoice.cents * RATE * days;
+  const days = Math.max(daysBetween(invoice.due, today) - GRACE_DAYS, 0);
+  if (invoice.currency === "JPY") {
+    return Math.floor(invoice.cents * RATE * days);
+  }
+  const fee = Math.round(invoice.cents * RATE * days);
+  metrics.count("late_fee", days);
+  return Math.min(fee, invoice.cents);
 }
 
 export function isOverdue(invoice, today) {
diff --git a/test/fee.test.js b/test/fee.test.js
index 3..4 100644
--- a/test/fee.test.js
+++ b/test/fee.test.js
@@ -20,1 +20,5 @@
 });
+
+test("no fee within the grace days", () => {
+  assert.equal(lateFee(invoice, "2027-01-03"), 0);
+});
`

// fill stores a run in each state, and gives their ids by name.
func (in *testInbox) fill() map[string]string {
	const billing, web = "/src/billing", "/src/storefront"
	changed := []event.Change{{Path: "src/fee.js", Status: "modified", Added: 7, Removed: 2}, {Path: "test/fee.test.js", Status: "modified", Added: 4}}
	patch := map[string]string{store.PatchFile: feePatch, store.AttemptPatch(1): strings.Replace(feePatch, "Math.min(fee, invoice.cents)", "fee", 1)}
	passed := []event.Check{{Name: "tests", Command: "npm test", Passed: true, Millis: 2300, Tests: &event.TestCounts{Passed: 48, New: 1},
		RedGreen: []event.RedGreen{{Test: "no fee within the grace days", Red: "AssertionError: 40 == 0\n    at test/fee.test.js:23", Green: "ok"}}}}
	why := func(code event.Code, verdict event.Verdict, message string) []event.Reason {
		return []event.Reason{{Code: code, Verdict: verdict, Message: message}}
	}
	sized := func(added, removed int) []event.Change {
		return []event.Change{{Path: "a", Added: added, Removed: removed}}
	}
	working := []event.Event{{Kind: event.KindStage, Subject: "work"}, {Kind: event.KindLaunch}, {Kind: event.KindTool, Inside: true, Subject: "Edit", Message: "src/cart/total.ts"}}
	ids := map[string]string{}
	ids["landed"] = in.add(30*time.Hour, event.Result{Verdict: event.Accepted, Repo: billing, Title: "Round VAT for each line", Changed: changed, Checks: passed}, patch)
	check(must(in.store.Find(ids["landed"])).RecordBranch(store.Branch{Name: "runwarrant/round-vat"}))
	ids["rejected"] = in.add(9*time.Hour, event.Result{Verdict: event.Rejected, Repo: web, Title: "Move the checkout to the new tax API", Changed: changed,
		Checks: []event.Check{{Name: "tests", Command: "npm test", ExitCode: 1}}, Handoff: &event.Handoff{Summary: "All tests pass."},
		Reasons: why(event.CodeCheckFailed, event.Rejected, `the check "tests" failed: totals include tax`)}, patch)
	ids["other"] = in.add(8*time.Hour, event.Result{Verdict: event.Accepted, Repo: billing, Title: "Retry a webhook that times out", Changed: sized(64, 9),
		Proof: &event.Proof{Lines: 21, Held: 19, Run: 2}}, patch)
	ids["accepted"] = in.add(7*time.Hour, event.Result{Verdict: event.Accepted, Repo: billing, Title: "Refreshing a token sometimes fails", Changed: changed, Checks: passed,
		Proof: &event.Proof{Lines: 6, Held: 6}}, patch)
	ids["plan"] = in.add(3*time.Hour, event.Result{Verdict: event.NeedsHuman, Repo: billing, Title: "Split invoices by currency",
		Reasons: why(event.CodePlanApproval, event.NeedsHuman, "the plan waits for approval"), Plan: &event.Plan{Cause: "Totals add amounts of different currencies.", Files: []string{"src/invoice.js"}}}, nil)
	ids["question"] = in.add(2*time.Hour, event.Result{Verdict: event.NeedsHuman, Repo: web, Title: "Drop the legacy coupon codes",
		Reasons: why(event.CodeAgentQuestion, event.NeedsHuman, "the agent asks: Should unexpired coupons keep working?"), Handoff: &event.Handoff{Question: "Should unexpired coupons keep working?"}}, nil)
	marks := func(from, to int, mark event.Mark) event.MarkedLines {
		return event.MarkedLines{Path: "src/fee.js", From: from, To: to, Mark: mark}
	}
	ids["doubted"] = in.add(41*time.Minute, event.Result{Verdict: event.NeedsHuman, Repo: billing, Title: "Charge no late fee within the grace days", Changed: changed, Checks: passed, Attempts: 2,
		Reasons: why(event.CodeDoubted, event.NeedsHuman, "a doubt"), Handoff: &event.Handoff{Summary: "Subtracted the grace days, and capped the fee."},
		Proof: &event.Proof{Lines: 6, Held: 4, Run: 1, Unseen: 1, Marks: []event.MarkedLines{marks(14, 15, event.Held), marks(16, 16, event.Unseen), marks(18, 18, event.Held), marks(19, 19, event.Run), marks(20, 20, event.Held)}},
		Doubts: []event.Doubt{
			{Code: event.CodeNotRun, Path: "src/fee.js", Line: 16, Grave: true, Message: "no test runs this line"},
			{Code: event.CodeNotHeld, Path: "src/fee.js", Line: 19, Message: "the tests still pass with this call removed", Explanation: "It only counts a metric."},
		}}, patch, working...)
	ids["running"] = in.add(4*time.Minute, event.Result{Verdict: event.Running, Repo: web, Title: "Keep the cart across sign-in"}, map[string]string{store.StdoutFile: "Reading the cart's tests.\n"}, working...)
	ids["queued"] = in.add(time.Second, event.Result{Verdict: event.Queued, Repo: web, Title: "Lazy-load product images"}, nil)
	return ids
}

func (in *testInbox) addAsking() string {
	return in.add(time.Minute, event.Result{Verdict: event.Running, Repo: "/src/billing", Title: "Add an index on due dates"}, nil,
		event.Event{Kind: event.KindStage, Subject: "work"}, event.Event{Kind: event.KindLaunch}, event.Event{Kind: event.KindAsk, Outcome: event.Waiting, Subject: "Bash", Message: "npm run migrate"})
}

func (in *testInbox) addHostile() string {
	long := hostile + strings.Repeat("w", 200)
	return in.add(time.Second, event.Result{Verdict: event.NeedsHuman, Repo: "/" + strings.ReplaceAll(long, "/", ""), Title: long, Name: long,
		Changed: []event.Change{{Path: "a.js", Added: 1}}, Reasons: []event.Reason{{Verdict: event.NeedsHuman, Message: long, Detail: long}},
		Doubts: []event.Doubt{{Path: "a.js", Line: 1, Message: long, Detail: long, Explanation: long}}, Handoff: &event.Handoff{Summary: long},
	}, map[string]string{store.StdoutFile: long, store.PatchFile: fmt.Sprintf("diff --git a/a.js b/a.js\n@@ -0,0 +1 @@\n+%s\ndiff --git a/%[1]s b/%[1]s\n", long)})
}
