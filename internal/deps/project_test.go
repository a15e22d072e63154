package deps

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/toolchain"
	"github.com/runwarrant/runwarrant/internal/toolchain/toolchaintest"
)

// open makes a project of the files under root/repo.
func open(t *testing.T, root, tree string) *Project {
	t.Helper()
	p, err := Open(Options{
		Options: toolchain.Options{Ecosystems: all.Ecosystems(), Environ: []string{"HOME=" + root + "/home"}, Repo: root + "/checkout", Cache: root + "/cache"},
		ID:      "id", Scratch: t.TempDir(), Tree: tree, View: func(...string) fs.FS { return os.DirFS(root + "/repo") },
		Paths: func() ([]string, error) { return filesIn(root + "/repo"), nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func filesIn(layers ...string) (names []string) {
	for _, layer := range layers {
		_ = overlay.Walk(layer, func(name string, entry fs.DirEntry) error {
			if !entry.IsDir() {
				names = append(names, name)
			}
			return nil
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestSeedsHoldOnlyWhatIsNamed(t *testing.T) {
	const hash = "sha512-AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8gISIjJCUmJygpKissLS4vMDEyMzQ1Njc4OTo7PD0+Pw=="
	const pnpmStore = ".local/share/pnpm/store"
	sum, _ := base64.StdEncoding.DecodeString(hash[len("sha512-"):])
	digits := hex.EncodeToString(sum)
	for name, c := range map[string]struct{ repo, named, other string }{
		"cargo": {
			`repo/Cargo.lock = [[package]]\nname = "serde"\nversion = "1.0.0"\nchecksum = "` + digest.Hex([]byte("crate\n")) +
				`"\n[[package]]\nname = "private"\nversion = "1.0.0"\nchecksum = "guessed"`,
			`home/.cargo/registry/cache/r/serde-1.0.0.crate = crate
			home/.cargo/registry/index/r/.cache/se/rd/serde
			home/.cargo/registry/index/r/config.json
			home/.cargo/registry/src/r/serde-1.0.0/src/lib.rs`,
			"home/.cargo/registry/cache/r/private-1.0.0.crate\nhome/.cargo/registry/src/r/private-1.0.0/lib.rs",
		},
		"maven": {
			"repo/pom.xml = <project><groupId>a.b</groupId> <artifactId>direct</artifactId>",
			`home/.m2/repository/a/b/direct/1/direct-1.jar
			home/.m2/repository/a/b/direct/1/direct-1.pom = <project><groupId>a.b</groupId><artifactId>direct</artifactId><groupId>${project.groupId}</groupId><artifactId>indirect</artifactId>
			home/.m2/repository/a/b/indirect/1/indirect-1.pom
			home/.m2/repository/org/apache/maven/plugins/p/1/p-1.pom`,
			"home/.m2/repository/a/b/private/1/private-1.jar\nhome/.m2/repository/a/b/direct/private/1/private-1.jar\nhome/.m2/settings.xml = <servers><server><id>corp</id></server><server><id>central</id></server></servers>" + `
			home/.m2/repository/a/b/direct/3/direct-3.jar
			home/.m2/repository/a/b/direct/3/_remote.repositories = direct-3.jar>corp=
			home/.m2/repository/a/b/direct/2/direct-2.jar
			home/.m2/repository/a/b/direct/2/_remote.repositories = direct-2.jar>=
			home/.m2/repository/a/b/direct/1/_remote.repositories = direct-1.jar>central=\ndirect-1.pom>central=
			home/.m2/repository/a/b/indirect/1/_remote.repositories = indirect-1.pom>central=
			home/.m2/repository/org/apache/maven/plugins/p/1/_remote.repositories = p-1.pom>central=`,
		},
		"gradle": {
			`repo/gradle/verification-metadata.xml = <component group="a.b" name="direct"><sha256 value="` + digest.Hex([]byte("jar\n")) + `"/>` +
				`<component group="a.b" name="private">`,
			"home/.gradle/caches/modules-2/files-2.1/a.b/direct/1/0f/direct-1.jar = jar\nhome/.gradle/caches/modules-2/metadata-2.1/descriptors/a.b/direct/1/d.bin",
			"home/.gradle/caches/modules-2/files-2.1/a.b/private/1/0f/private-1.jar\nhome/.gradle/gradle.properties",
		},
		"cargo, from git": {
			`repo/Cargo.lock = [[package]]\nsource = "git+https://example.com/a#` + digits[:40] + `"`,
			"home/.cargo/git/db/a/HEAD\nhome/.cargo/git/checkouts/a/" + digits[:7] + "/.git/HEAD = ref: refs/heads/master\n" +
				"home/.cargo/git/checkouts/a/" + digits[:7] + "/.git/refs/heads/master = " + digits[:40],
			"home/.cargo/git/db/private/HEAD\nhome/.cargo/git/checkouts/private/" + digits[:7] + "/.git/HEAD = " + digits[:39] + "f",
		},
		"yarn 1": {
			`repo/yarn.lock = a@1:\n  version "1.0.0"\n  resolved "x#` + digits[:40] + `"\n\nprivate@1:\n  version "1.0.0"\n  resolved "x#beta"`,
			"home/.cache/yarn/v6/npm-a-1.0.0-" + digits[:40] + "-integrity/index.js",
			"home/.cache/yarn/v6/npm-private-1.0.0-beta-integrity/index.js",
		},
		"yarn 4": {
			`repo/yarn.lock = #\n__metadata:\n\n"@s/a@npm:1":\n  version: 1.0.0\n  dependencies:\n    b: "npm:1"\n  checksum: 10c0/` +
				fmt.Sprintf("%x", sha512.Sum512([]byte("zip\n"))) + `\n\n"private@npm:1":\n  version: 1.0.0\n  checksum: 10c0/guessed`,
			"home/.yarn/berry/cache/@s-a-npm-1.0.0-0123-10c0.zip = zip",
			"home/.yarn/berry/cache/private-npm-1.0.0-0123-10c0.zip",
		},
		"pnpm": {
			`repo/pnpm-lock.yaml = packages:\n\n  '@s/dep@1.0.0':\n    resolution: {integrity: ` + hash + `}`,
			"home/" + pnpmStore + "/v10/files/00/" + digits[2:] + "-exec\n" +
				"home/" + pnpmStore + "/v10/index/00/" + digits[2:64] + `-@s+dep@1.0.0.json = {"files": {"x": {"mode": 493, "integrity": "` + hash + `"}}}`,
			"home/" + pnpmStore + "/v10/files/00/other",
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			toolchaintest.Lay(t, root, c.repo)
			if p := open(t, root, "t"); p.downloads != "" {
				t.Errorf("with nothing downloaded: %q", filesIn(p.downloads))
			}
			toolchaintest.Lay(t, root, c.named)
			want := filesIn(root + "/home")
			toolchaintest.Lay(t, root, c.other)
			if got := filesIn(open(t, root, "t").downloads); !slices.Equal(got, want) {
				t.Errorf("seeded with %q, want %q", got, want)
			}
		})
	}
}

func TestBuildsStackAndMerge(t *testing.T) {
	root := t.TempDir()
	toolchaintest.Lay(t, root, "repo/go.mod")
	reader := open(t, root, "a")
	var inUse []string
	for i := range 3 * maxBuilds {
		tree := "a"
		if i == 3*maxBuilds-2 {
			tree = "b"
		}
		p := open(t, root, tree)
		w, err := NewWrites(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		toolchaintest.Lay(t, w.Home, fmt.Sprintf("%s/%d\n.ssh/left", ".cache/go-build", i))
		toolchaintest.Lay(t, w.Work, fmt.Sprintf("%d.o\nlitter\ngo.mod", i))
		if err := p.Keep(*w); err != nil {
			t.Fatal(err)
		}
		p.Close()
		if i == 0 {
			reader.built.load()
			inUse, _ = reader.built.layers(true, reader.Manifests)
		}
	}
	if got := filesIn(inUse...); len(got) != 1 {
		t.Errorf("a layer that was in use now holds %q", got)
	}
	p := open(t, root, "a")
	home, work := p.built.layers(false, p.Manifests)
	if got := filesIn(home...); len(got) != 3*maxBuilds || len(home) > maxBuilds {
		t.Errorf("%d layers hold %q, want every build's cache in at most %d", len(home), got, maxBuilds)
	}
	if got, want := filesIn(work...), []string{fmt.Sprintf("%d.o", 3*maxBuilds-1)}; !slices.Equal(got, want) {
		t.Errorf("the workspace gets %q, want only what was built since another tree was: %q", got, want)
	}
	if _, work := p.built.layers(true, p.Manifests); len(work) > 0 {
		t.Errorf("a check gets %q", filesIn(work...))
	}
}

func TestJobsThatStartTogetherInstallOnce(t *testing.T) {
	root := t.TempDir()
	toolchaintest.Lay(t, root, "repo/package.json = {}")
	var runs atomic.Int32
	var jobs sync.WaitGroup
	for range 8 {
		p := open(t, root, "t")
		jobs.Go(func() {
			_, err := p.Install(t.Context(), Setup{Command: "npm ci", Run: func(_ context.Context, run SetupRun) error {
				runs.Add(1)
				toolchaintest.Lay(t, run.Stage.Writes.Work, "node_modules/dep/index.js\npackage.json = rewritten")
				return nil
			}})
			if got := filesIn(p.provided.steps[0].layer("work")); err != nil || !slices.Equal(got, []string{"node_modules/dep/index.js"}) {
				t.Errorf("installed %q, %v", got, err)
			}
		})
	}
	if jobs.Wait(); runs.Load() != 1 {
		t.Errorf("setup ran %d times", runs.Load())
	}
}
