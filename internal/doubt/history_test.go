package doubt_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
)

var (
	repositories = flag.String("repositories", "", "git folders, with spaces between them, for BenchmarkHistory")
	commits      = flag.Int("commits", 30, "how many commits to source files BenchmarkHistory reads of each")
	skipped      = flag.Int("skip", 0, "how many newer ones it leaves out")
)

// BenchmarkHistory prints each doubt that real commits get, and the rate of each kind. A commit's message is its task.
func BenchmarkHistory(b *testing.B) {
	rates := map[string]int{}
	for repository := range strings.FieldsSeq(*repositories) {
		git := func(args ...string) string {
			out, err := exec.Command("git", append([]string{"--git-dir", repository}, args...)...).Output()
			if err != nil {
				b.Fatalf("git %v: %v", args, err)
			}
			return string(out)
		}
		log := git("log", "--first-parent", "--min-parents=1", fmt.Sprint("-n", *commits), fmt.Sprint("--skip=", *skipped), "--format=%H",
			"--", "*.go", "*.py", "*.js", "*.mjs", "*.ts", "*.rs", "*.java")
		for commit := range strings.FieldsSeq(log) {
			ecosystems := all.Ecosystems()
			change := doubt.Read(doubt.Input{
				Ecosystems: ecosystems, Old: &commitFiles{git: git, commit: commit + "~"}, New: &commitFiles{git: git, commit: commit},
				Paths:  strings.Split(strings.Trim(git("diff", "-z", "--no-renames", "--name-only", commit+"~", commit), "\x00"), "\x00"),
				IsTest: ecosystems.IsTestFile, Task: doubt.Task(git("log", "-1", "--format=%B", commit)),
			})
			kinds := map[string]bool{"commits": true}
			for _, d := range change.Doubts() {
				fmt.Printf("%s %.8s %s grave=%t %s:%d %s | %s\n", path.Base(strings.TrimSuffix(path.Dir(repository), "/repo")), commit, d.Code, d.Grave, d.Path, d.Line, d.Message, d.Detail)
				kinds["any"], kinds[string(d.Code)] = true, true
				if d.Grave {
					kinds["any, grave"], kinds[string(d.Code)+", grave"] = true, true
				}
			}
			for kind := range kinds {
				rates[kind]++
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(rates)) {
		fmt.Printf("%-32s %d\n", kind, rates[kind])
	}
}

// commitFiles is a commit's tree. It reads a file when that is first opened.
type commitFiles struct {
	git    func(args ...string) string
	commit string
	files  fstest.MapFS
}

func (c *commitFiles) Open(name string) (fs.File, error) {
	if c.files == nil {
		c.files = fstest.MapFS{}
		for file := range strings.SplitSeq(c.git("ls-tree", "-rz", "--name-only", c.commit), "\x00") {
			c.files[file] = &fstest.MapFile{}
		}
	}
	if file := c.files[name]; file != nil && file.Data == nil {
		file.Data = []byte(c.git("cat-file", "blob", c.commit+":"+name))
	}
	return c.files.Open(name)
}
