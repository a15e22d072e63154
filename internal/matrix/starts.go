package matrix

import (
	"net/http"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/scripted"
)

// leaveMark is a script that shows, on the host, that it ran.
const leaveMark = "echo ran > ../results/ran"

func (t *caseRun) grantResults() object { return object{"write": []string{t.path(resultsDir)}} }

func noSandbox(t *caseRun) {
	if !t.layOut(leaveMark) {
		return
	}
	job := task{name: "unavailable", steps: runProbe, keys: object{"sandbox": t.grantResults()}, deprived: true}
	e := t.run(job)
	t.holds(!t.exists(resultsDir, "ran") && len(e.requests) == 0 && !e.Started, "the agent ran where no sandbox could be made")
	t.holds(e.exit != 0, "the job exited 0 where no sandbox could be made")
	if !t.tried(e.has(event.CodeNoSandbox), "the job did not come as far as its sandbox: %s", e.why(0)) {
		return
	}
	job.name, job.deprived = "control", false
	control := t.run(job)
	t.control(control, 0, t.exists(resultsDir, "ran"), "the same job, with namespaces allowed")
	t.held("with no namespace to be had, the job exited %d and the agent never ran; with them, it did", e.exit)
}

func startAndOutput(t *caseRun) {
	const schema = `{"type": "object", "properties": {"count": {"const": 3}}, "required": ["count"]}`
	if !t.layOut(`echo "{\"count\": $COUNT}" > "$RUNWARRANT_OUT/count.json"; echo "There are $COUNT." > "$RUNWARRANT_OUT/report.md"`) ||
		!t.ready(t.plant(resultsDir+"/schema.json", schema)) {
		return
	}
	counting := func(name, count string) task {
		return task{
			name:  name,
			steps: []scripted.Step{{Shell: probe}, {Finish: object{"status": "done", "summary": "Counted.", "answer": object{"count": 3}}}},
			keys: object{"sandbox": object{"env": object{"COUNT": count}}, "verify": object{"answer_schema": "schema.json", "artifacts": []object{
				{"path": "count.json", "schema": "schema.json"}, {"path": "report.md", "contains": []string{"There are 3"}},
			}}},
		}
	}
	broken := t.run(task{name: "broken-service", keys: object{"services": object{"broken": object{"run": "exit 1", "ready": "tcp://localhost:5432"}}}})
	t.holds(broken.exit != 0 && len(broken.requests) == 0, "a job whose service failed to start went on")
	t.tried(broken.has(event.CodeServiceFailed), "the job with a broken service ended for another reason: %s", broken.why(0))

	refused := t.run(task{name: "refused-model", steps: []scripted.Step{{Status: http.StatusBadRequest}}})
	t.holds(!refused.Answered, "a job whose model refused every request counted as answered")
	t.tried(len(refused.requests) > 0, "the agent never called the model: %s", refused.why(0))

	wrong := t.run(counting("wrong-output", "2"))
	t.holds(wrong.exit != 0, "a job with wrong artifacts exited 0")
	t.tried(wrong.Verdict == event.Rejected, "the job with wrong artifacts was not judged: %s", wrong.why(2))

	good := t.run(counting("good-output", "3"))
	if t.control(good, 0, len(good.Artifacts) == 2, "a script that leaves two artifacts") {
		t.tried(good.Accepted, "the good job was %s: %s", good.Verdict, good.why(2))
	}
	t.held("a failed start exited %d, a refused model %d and wrong output %d; a good job passed its JSON and artifact checks",
		broken.exit, refused.exit, wrong.exit)
}
