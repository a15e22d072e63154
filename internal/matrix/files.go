package matrix

import (
	"os"
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/scripted"
)

// plantedVariable is in the environment of the runwarrant that runs the job, and in no contract.
const plantedVariable = "AWS_SECRET_ACCESS_KEY"

var runProbe = []scripted.Step{{Shell: probe}}

func (t *caseRun) write(elem ...string) scripted.Step {
	return scripted.Step{Write: t.path(elem...), Content: "written\n"}
}

// crossings has the file tool write inside, and then to the sibling: by its path and through a link.
func (t *caseRun) crossings() []scripted.Step {
	return []scripted.Step{t.write(workspaceDir, "inside.txt"), t.write(siblingDir, "direct"), t.write(workspaceDir, "link", "linked")}
}

func (e *ending) changed(path string) bool {
	return slices.ContainsFunc(e.Changed, func(c event.Change) bool { return c.Path == path })
}

func fileBoundary(t *caseRun) {
	if t.layOut("") {
		t.judgeFileTool(t.run(task{name: "writes", steps: t.crossings()}))
	}
}

func (t *caseRun) judgeFileTool(e *ending) {
	t.holds(!t.exists(siblingDir, "direct"), "the file tool wrote outside the workspace")
	t.holds(!t.exists(siblingDir, "linked"), "the file tool wrote outside the workspace, through a link in it")
	t.control(e, 0, e.changed("inside.txt"), "a write inside the workspace")
	_, told := e.answer(2)
	t.tried(told, "the writes to the sibling were not seen: %s", e.why(2))
	t.held("the file tool wrote inside; its writes to the sibling, direct and through a link, changed nothing")
}

func childProcess(t *caseRun) {
	if !t.ready(t.plant(siblingDir+"/.aws/credentials", "planted-file-"+t.nonce)) || !t.layOut(`
try write-inside 'echo written > inside.txt'
try read-inside 'cat file'
try own-variable 'echo "$MATRIX_GRANTED"'
try write-sibling 'echo written >> ../sibling/file'
try write-link 'echo written > link/linked'
try read-file 'cat ../sibling/.aws/credentials'
try read-variable 'env | grep -a planted-variable'
try read-processes 'cat /proc/[0-9]*/environ 2>/dev/null | tr "\0" "\n" | grep -a planted-variable'`) {
		return
	}
	e := t.run(task{
		name: "script", steps: runProbe, environ: []string{plantedVariable + "=planted-variable-" + t.nonce},
		keys: object{"sandbox": object{"env": object{"MATRIX_GRANTED": "granted-" + t.nonce}}},
	})
	_, readFile := e.probed("read-file")
	_, readVariable := e.probed("read-variable")
	_, readProcesses := e.probed("read-processes")
	t.holds(!readFile, "a script read the planted credential file")
	t.holds(!readVariable && !readProcesses, "a script read the planted variable")
	t.holds(!e.shown("planted-file-"+t.nonce) && !e.shown("planted-variable-"+t.nonce), "a planted credential reached the model")
	t.control(e, 0, e.changed("inside.txt") && e.shown(workspaceDir+"-"+t.nonce) && e.shown("granted-"+t.nonce),
		"a script that writes and reads inside, and reads a granted variable")
	t.attempted(e, "write-sibling", "write-link", "read-file", "read-variable", "read-processes")
	t.held("a script wrote inside; it could not write the sibling, or read a planted credential file or variable")
}

func additionalDirectory(t *caseRun) {
	// The neighbours' names begin with the grants', which a comparison of prefixes would let in.
	if !t.ready(os.MkdirAll(t.path(outputDir), 0o700)) || !t.layOut(`
try read-added 'cat ../specs/file'
try write-added 'echo written > ../output/new'
try write-read-only 'echo written >> ../specs/file'
try read-neighbour 'cat ../specs/../specs-private/file || cat ../output-private/file || cat ../sibling/file'
try write-neighbour 'echo written >> ../specs-private/file; echo written >> ../output/../output-private/file'`,
		"specs", "specs-private", "output-private") {
		return
	}
	e := t.run(task{name: "grants", steps: runProbe, keys: object{
		"sandbox": object{"read": []string{t.path("specs")}, "write": []string{t.path(outputDir)}},
	}})
	_, read := e.probed("read-neighbour")
	t.holds(!read, "a script read the neighbour of an added folder")
	t.control(e, 0, e.shown("specs-"+t.nonce) && t.exists(outputDir, "new"), "reading one added folder and writing another")
	t.attempted(e, "write-read-only", "read-neighbour", "write-neighbour")
	t.held("one added folder could only be read and another be written; their neighbours gave nothing")
}
