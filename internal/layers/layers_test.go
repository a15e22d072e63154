// Package layers holds the tests of the code's shape: imports point down the layers,
// each language and agent is named only by its owner, and no type grows too large.
package layers

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/runwarrant/runwarrant/"

// layers is the table in docs/architecture.md, top row first. A name that ends in / stands for
// the packages beneath it that no row names. All but cmd and evidence lie in internal.
var layers = []string{
	"cmd/",
	"cli cli/ fleet fleet/",
	"farside ui",
	"matrix demo land hook",
	"queue",
	"job job/ publish onboard",
	"remote remote/",
	"stage",
	"policy tidy lookup",
	"machine runstate",
	"verify verify/ bundle report report/ offered",
	"contract inbox tasklist",
	"agent/all ecosystem/all ecosystem/ecosystemtest deps deps/",
	"agent/ ecosystem/ compare probe",
	"agent workspace toolchain toolchain/ doubt detect testreport gateway/ store scripted scripted/",
	"ecosystem sandbox sandbox/ git cache gateway mint lima evidence",
	"event overlay dial provider redact safetext digest diskuse phrase interrupt secretfile tokens",
	"parcel textmatch hostpath syntax",
}

// layerOf gives a package's row, or -1.
func layerOf(pkg string) int {
	name := strings.TrimPrefix(pkg, "internal/")
	top, _, _ := strings.Cut(name, "/")
	for _, wanted := range []string{name, top + "/"} {
		if i := slices.IndexFunc(layers, func(row string) bool { return slices.Contains(strings.Fields(row), wanted) }); i >= 0 {
			return i
		}
	}
	return -1
}

// hearsAgents reports whether a package handles what an agent says, which the verifier must never take for evidence.
func hearsAgents(pkg string) bool {
	return strings.HasPrefix(pkg, "internal/agent") && pkg != "internal/agent/all"
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../cmd/...", "../../internal/...", "../../evidence/...") {
		fields := strings.Fields(line)
		pkg := strings.TrimPrefix(fields[0], module)
		if len(fields) == 1 && pkg == "internal/layers" {
			continue
		}
		layer := layerOf(pkg)
		if layer < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range fields[1:] {
			imported, ours := strings.CutPrefix(imported, module)
			switch {
			case !ours:
			case layerOf(imported) == layer && strings.HasPrefix(imported, pkg+"/"): // a part of its own
			case layerOf(imported) <= layer:
				t.Errorf("%s imports %s, which is not below it", pkg, imported)
			case pkg == "internal/verify" && hearsAgents(imported):
				t.Errorf("%s must not know %s", pkg, imported)
			}
		}
	}
}

func TestTheMainProgramLeavesTheFleetsLibrariesOut(t *testing.T) {
	for _, pkg := range goList(t, "-deps", "../../cmd/runwarrant") {
		if strings.HasPrefix(pkg, "go.temporal.io/") || strings.HasPrefix(pkg, "gocloud.dev/") || isCredentialChain(pkg) {
			t.Errorf("runwarrant links %s, whose start-up every launch would pay twice", pkg)
		}
	}
}

// Go sets a package up after all that it imports. Any of these would put exec's launch behind most of the program.
func TestTheEarlyPackageStaysLight(t *testing.T) {
	for _, pkg := range goList(t, "-deps", "../cli/early") {
		isLibrary := strings.Contains(pkg, ".") && !strings.HasPrefix(pkg, module)
		if isLibrary || pkg == "strings" || pkg == "reflect" {
			t.Errorf("cli/early depends on %s", pkg)
		}
	}
}

// isCredentialChain reports whether a package is one of those that runwarrant-cloud is there to hold.
func isCredentialChain(pkg string) bool {
	return strings.HasPrefix(pkg, "github.com/aws/aws-sdk-go-v2/service/") || strings.HasPrefix(pkg, "github.com/Azure/")
}

// A call of a method by its name, as in a template, keeps every method in the program: over 2 MB for each job to map.
func TestTheLinkerCanDropUnusedMethods(t *testing.T) {
	out, err := exec.Command("go", "build", "-tags=netgo,osusergo", "-ldflags=-dumpdep -s -w", "-o", os.DevNull, "../../cmd/runwarrant").CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("-> main.main")) {
		t.Fatalf("go build: %v: %.500s", err, out)
	}
	if before, _, found := bytes.Cut(out, []byte(" <ReflectMethod>")); found {
		t.Errorf("methods are looked up by name: %s", before[bytes.LastIndexByte(before, '\n')+1:])
	}
}
