// Command bench measures the built runwarrant beside its peers, through the
// command line, and prints the tables of docs/performance.md. Run it with scripts/bench.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// bench is one run of the benchmark.
type bench struct {
	dir   string
	files int
	// missed counts the goals that were not met.
	missed int
	repos  map[string]string
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 2 && os.Args[1] == "probe" {
		probe(os.Args[2], os.Args[3:])
		return
	}
	b := &bench{repos: map[string]string{}}
	flag.StringVar(&b.dir, "dir", "", "an empty folder to work in")
	flag.IntVar(&b.files, "files", 80_000, "how many files the large repository has")
	only := flag.String("only", "", "measure only the parts that match: exec, job, new-commit, first-job, claude, egress, gateways, memory, batch, hook, commands, land, queue, remote, scale")
	flag.Parse()
	chosen := regexp.MustCompile(*only)

	// Neither the person's settings nor their keys have a part in this.
	path := os.Getenv("PATH")
	tools := os.Getenv("RUNWARRANT_TOOLS")
	os.Clearenv()
	for name, value := range map[string]string{
		"PATH": path, "RUNWARRANT_TOOLS": tools, "HOME": b.folder("home"), "RUNWARRANT_HOME": b.folder("state"),
		"GIT_AUTHOR_NAME": "Bench", "GIT_AUTHOR_EMAIL": "bench@example.com",
		"GIT_COMMITTER_NAME": "Bench", "GIT_COMMITTER_EMAIL": "bench@example.com",
	} {
		check(os.Setenv(name, value))
	}

	fmt.Println("| Work | runwarrant | Beside it | Ratio | Goal | Met |\n|---|---|---|---|---|---|")
	for _, part := range []struct {
		name    string
		measure func()
	}{
		{"exec", b.exec}, {"job", b.warmJob}, {"new-commit", b.newCommit}, {"first-job", b.firstJob}, {"claude", b.claude},
		{"egress", b.egress}, {"gateways", b.gateways}, {"memory", b.memory}, {"batch", b.batch},
		{"hook", b.hook}, {"commands", b.commands}, {"land", b.land}, {"queue", b.queue}, {"remote", b.remote}, {"scale", b.scale},
	} {
		if chosen.MatchString(part.name) {
			start := time.Now()
			part.measure()
			log.Printf("(%s took %s)", part.name, time.Since(start).Round(time.Second))
		}
	}
	if b.missed > 0 {
		log.Fatalf("\n%d goals were not met", b.missed)
	}
}

// folder makes a folder of that name in the benchmark's own.
func (b *bench) folder(name string) string {
	path := filepath.Join(b.dir, name)
	check(os.MkdirAll(path, 0o755))
	return path
}

// file writes a file of that name in the benchmark's folder.
func (b *bench) file(name, content string) string {
	path := filepath.Join(b.dir, name)
	check(os.WriteFile(path, []byte(content), 0o644))
	return path
}

// row prints one line of the table of goals.
func (b *bench) row(work, ours, theirs, ratio, goal string, met bool) {
	verdict := "yes"
	if !met {
		verdict = "**no**"
		b.missed++
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", work, ours, theirs, ratio, goal, verdict)
}

// compare prints a row whose goal is that our time is at most that share of the peer's.
func (b *bench) compare(work string, ours timing, peer string, theirs timing, most float64) {
	ratio := float64(ours) / float64(theirs)
	b.row(work, ours.String(), peer+": "+theirs.String(), share(ratio), "at most "+share(most), ratio <= most)
}

func share(ratio float64) string {
	if ratio < 0.5 {
		return fmt.Sprintf("1/%.3g", 1/ratio)
	}
	return fmt.Sprintf("%.3g×", ratio)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
