package e2e

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"github.com/runwarrant/runwarrant/internal/scripted"
)

// modelSlot holds a script's current model, under this key of its Values.
type modelSlot struct{ server *scripted.Server }

// cmdModel is the scripted model.
//
//	model start FILE   serves the YAML script, and points every provider's variables at it
//	model requests     prints a line for each request: number, provider, path, stage, turn, step, model, key, tools
//	model prompts      prints each prompt
//	model results      prints what each tool call gave, after "ok:" or "failed:"
//	model bodies       prints each request whole
//
// FILE is a list of scripted.Step, or of scripted.Scene. $NAME is not expanded in it, but ${WORK} is.
func cmdModel(ts *testscript.TestScript, _ bool, args []string) {
	slot := ts.Value(modelSlot{}).(*modelSlot)
	if args[0] == "start" {
		slot.server = startModel(ts, args[1])
		return
	}
	out, seen := ts.Stdout(), map[string]bool{}
	for i, r := range slot.server.Requests() {
		switch args[0] {
		case "requests":
			key := r.Header.Get("X-Api-Key") + r.Header.Get("Authorization") + r.Header.Get("X-Goog-Api-Key")
			fmt.Fprintf(out, "%d %s %s stage=%s turn=%d step=%d model=%s key=%s tools=%s\n",
				i+1, r.Provider, r.Path, r.Stage, r.Turn, r.Step, r.Model, key, strings.Join(r.Tools, ","))
		case "prompts":
			if r.Step == 0 {
				fmt.Fprintf(out, "=== %s, turn %d\n%s\n", r.Stage, r.Turn, r.Prompt)
			}
		case "results":
			for _, result := range r.Results {
				if !seen[result.ID] {
					seen[result.ID] = true
					fmt.Fprintf(out, "%s: %s\n", map[bool]string{false: "ok", true: "failed"}[result.Failed], result.Text)
				}
			}
		case "bodies":
			fmt.Fprintln(out, r.Body)
		default:
			ts.Fatalf("unknown: model %s", args[0])
		}
	}
}

func decodeStrictly(data []byte, into any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	return decoder.Decode(into)
}

func startModel(ts *testscript.TestScript, file string) *scripted.Server {
	data, err := os.ReadFile(ts.MkAbs(file))
	ts.Check(err)
	data = []byte(strings.ReplaceAll(string(data), "${WORK}", ts.Getenv("WORK")))
	var script scripted.Script
	if sceneErr := decodeStrictly(data, &script); sceneErr != nil {
		var steps []scripted.Step
		if err := decodeStrictly(data, &steps); err != nil {
			ts.Fatalf("%s is neither scenes (%v) nor steps (%v)", file, sceneErr, err)
		}
		script = scripted.Steps(steps...)
	}
	server, err := scripted.Start(script)
	ts.Check(err)
	ts.Defer(server.Close)
	for _, variable := range scripted.Env(server.URL) {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
	return server
}
