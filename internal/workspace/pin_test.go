//go:build linux

package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	ecosystems "github.com/runwarrant/runwarrant/internal/ecosystem/all"
)

// allObjects lists what a git has, and reachedObjects what it should.
const (
	allObjects     = `git cat-file --batch-all-objects --batch-check='%(objectname)' | sort -u`
	reachedObjects = `git rev-list --objects --no-object-names `
)

func TestTheJobHasExactlyThePinnedHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project+`; commit one; git branch old; put README two; commit two; git tag -a -m v1 v1
git checkout -q -b sibling; put sibling; commit; git tag unmerged; git checkout -q --orphan unrelated; git rm -rqf .; put other; commit
git checkout -q main; rm -r src; put src`)
	before := f.sh(fingerprint)
	// Each finds the cache as the others left it: newer, older, beside it and unrelated.
	for _, c := range []struct{ rev, tags string }{{"main", "v1"}, {"old", ""}, {"sibling", "unmerged v1"}, {"unrelated", ""}, {"v1", "v1"}} {
		s := f.pin(PinOptions{Commit: c.rev})
		f.equal(c.rev+": objects", f.inside(s, allObjects), f.sh(reachedObjects+c.rev+" "+c.tags+" | sort -u"))
		f.equal(c.rev+": git", f.inside(s, `git fsck --strict; git status --porcelain; git rev-parse HEAD; git branch --format='%(refname:short)'; echo $(git tag)`),
			strings.TrimSpace(f.sh("git rev-parse "+c.rev+"^{commit}")+"\nmain\n"+c.tags))
		f.freeze(s, `touch -h *; put new 'hello\n'`)
	}
	f.equal("the user's repository", f.sh(fingerprint), before)
}

func TestStatDataHoldsInside(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project)
	for _, layers := range []int{2, 3} {
		s := f.pin(PinOptions{})
		if len(s.Layers()) != layers {
			t.Errorf("layers = %q, want %d", s.Layers(), layers)
		}
		// diff-files goes by stat data alone.
		f.equal("stale entries", f.inside(s, `git diff-files --name-only`), "")
		f.equal("a quick edit of the same size", f.inside(s, `cp -p src/a.go /tmp/time; put src/a.go 'z\n'; touch -r /tmp/time src/a.go; git status -s`), "M src/a.go")
		f.sh(`put README; put added; commit`)
	}
}

func TestAWarmPinStartsNoProcess(t *testing.T) {
	f := newFixture(t, project+"; commit; git pack-refs --all")
	cold := f.pin(PinOptions{})
	t.Setenv("PATH", "")
	if warm := f.pin(PinOptions{}); !slices.Equal(warm.Layers(), cold.Layers()) {
		t.Errorf("layers = %q, want %q", warm.Layers(), cold.Layers())
	}
	_, err := f.tryPin(PinOptions{Commit: "HEAD~"})
	f.refused(err, "no_git", "install git")
}

func TestNewAttributesGiveANewCheckout(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `put a.txt`)
	f.equal("before", f.inside(f.pin(PinOptions{}), `wc -c < a.txt`), "2")
	f.sh(`put .gitattributes '*.txt eol=crlf\n'; commit`)
	f.equal("after", f.inside(f.pin(PinOptions{}), `wc -c < a.txt`), "3")
}

func TestTheUsersConfigurationDoesNotReachTheTree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `put .gitattributes '* filter=theirs diff=theirs\n'; put a; commit; put a replaced; commit; git replace HEAD~ HEAD; git reset -q --hard HEAD~; git --no-replace-objects reset -q --hard`)
	f.sh(`for key in filter.theirs.smudge filter.theirs.clean diff.theirs.textconv core.fsmonitor; do git config $key 'touch ../ran; cat'; done; git config core.autocrlf true`)
	s := f.pin(PinOptions{Commit: "main~0"})
	f.equal("content", f.inside(s, `cat a`), f.sh(`git --no-replace-objects cat-file blob main:a`))
	f.layer(s, f.freeze(s, `put a y; git config core.fsmonitor 'touch ../ran'`).Files)
	if exists(filepath.Join(f.top, "ran")) {
		t.Error("a configured command ran")
	}
	if f.sh(`git cat-file --filters main:a`); !exists(filepath.Join(f.top, "ran")) {
		t.Error("the user's own git did not run it either")
	}
}

func TestHiddenPaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `put keys/a 'old secret'; put app/prod.env 'secret'; put app/main; commit; put keys/a 'new secret'`)
	hide := PinOptions{HideKey: "k", Hide: func(path string) bool { return path == "keys" || strings.HasSuffix(path, ".env") }}
	const search = `git cat-file --batch-all-objects --batch | grep -ac secret || true; git status -s; git rev-list --count HEAD; echo $(find * | sort)`
	f.equal("not hidden", f.inside(f.pin(PinOptions{}), search), "3\n2\napp app/main app/prod.env keys keys/a")
	s := f.pin(hide)
	f.equal("hidden", f.inside(s, search), "0\n1\napp app/main")

	change := f.freeze(s, `rm -r app; put keys/b`)
	f.equal("change", summary(change), "D app/main A keys/b")
	content, err := s.ReadFile(t.Context(), change.Tree, "app/prod.env")
	f.check(err)
	f.equal("in the frozen tree", string(content), "secret")
	f.equal("its layer", f.inside(s, `echo $(find * | sort)`, f.layer(s, change.Files)), "keys keys/b")
	for _, script := range []string{`put app/prod.env secret`, `put keys`, `rm -r app; put app`, `put keys/a/b`} {
		_, err := f.tryFreeze(s, script)
		f.refused(err, "hidden_path", "sandbox.hide")
	}

	head := f.sh(`put keys/a 'newer secret'; put app/main y; commit; git rev-parse HEAD`)
	change, err = s.FromCommit(t.Context(), head)
	f.check(err)
	f.equal("a change from elsewhere", f.inside(s, `grep -r . *`, f.layer(s, change.Files)), "app/main:y")
}

func TestPathsWithIsWorkedOutOnceForEachRevision(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `put a/.kit/x; put "$(printf 'b\377')/.kit/y"; put c/other; put keys/.kit/z; commit; put d/.kit/x`)
	found := func(s *Snapshot) string {
		paths, err := s.PathsWith("/.kit/")
		f.check(err)
		return strings.Join(paths, " ")
	}
	older := f.pin(PinOptions{Commit: "HEAD~"})
	f.equal("at first", found(older), "a/.kit/x b\xff/.kit/y keys/.kit/z")
	f.equal("a later commit, with a hidden folder", found(f.pin(PinOptions{HideKey: "k", Hide: func(path string) bool { return path == "keys" }})), "a/.kit/x b\xff/.kit/y d/.kit/x")

	f.check(os.Truncate(older.entry.path(foundPrefix+digest("/.kit/")), 5))
	f.equal("with the answer torn", found(older), "a/.kit/x b\xff/.kit/y keys/.kit/z")
	f.check(os.Remove(older.entry.index()))
	f.equal("with no index to go through", found(older), "a/.kit/x b\xff/.kit/y keys/.kit/z")
}

func TestClones(t *testing.T) {
	t.Parallel()
	origin := newFixture(t, `git config uploadpack.allowFilter true; put in/a 1; put out/b 1; commit; put in/a 2; put out/b 2; commit; put in/a 3; put out/b 3`)
	for options, commits := range map[string]string{
		"--depth=2": "2", "--filter=blob:none": "3", "--filter=blob:none --sparse": "3", "--filter=tree:0 --sparse": "3", "--sparse": "3", "--shared": "3",
	} {
		t.Run(options, func(t *testing.T) {
			f := &fixture{TB: t, top: origin.top, root: origin.dir(), cache: origin.cache}
			source := `"file://$(dirname "$PWD")/repo"`
			if options == "--shared" {
				source = "../repo"
			}
			f.sh("git clone -q --template= " + options + " " + source + " .; git config index.sparse true; git update-index --index-version 4")
			before := f.sh(fingerprint)
			s := f.pin(PinOptions{Dirty: true})
			f.equal("inside", f.inside(s, `git status -s; cat in/a out/b; git log --oneline | wc -l; put out/b 4; commit; git fsck --connectivity-only --no-dangling`), "33"+commits)
			f.equal("older", f.inside(f.pin(PinOptions{Commit: "HEAD~"}), `cat in/a out/b`), "22")
			f.equal("the user's repository", f.sh(fingerprint), before)

			change := f.freeze(s, `put out/b 4`)
			applied, err := f.repo().Apply(t.Context(), ApplyOptions{Pack: f.pack(s, change), Revision: s.Commit, Tree: change.Tree, Branch: "done", Message: "done\n", Date: time.Now()})
			f.check(err)
			f.equal("applied", f.sh("git cat-file blob "+applied.Commit+":out/b"), "4")
		})
	}
	f := &fixture{TB: t, top: origin.top, root: origin.dir(), cache: origin.cache}
	f.sh(`git clone -q --filter=blob:none --sparse "file://$(dirname "$PWD")/repo" .; git remote set-url origin /nowhere`)
	_, err := f.tryPin(PinOptions{})
	f.refused(err, "objects_missing", "partial clone")
}

const submodules = `export GIT_ALLOW_PROTOCOL=file
(git init -q -b main ../inner; cd ../inner; put deep 'deep\n'; commit)
(git init -q -b main ../lib; cd ../lib; put code 1; put .gitignore '*.o\n'; git submodule -q add ../inner inner; commit; put code 2; commit)
git submodule -q add ../lib third/lib; git submodule -q add ../inner unused; git submodule -q update --init --recursive; put main; commit
git submodule -q deinit unused`

func TestSubmodules(t *testing.T) {
	t.Parallel()
	f := newFixture(t, submodules)
	f.sh(`put third/lib/untracked; rm -rf ../lib`)
	before := f.sh(fingerprint)
	s := f.pin(PinOptions{})
	f.equal("absent", strings.Join(s.Absent, " "), "unused")
	f.equal("inside", f.inside(s, `git status -s; git -C third/lib fsck; git submodule update third/lib; echo $(ls third/lib unused; cat third/lib/code third/lib/inner/deep)`),
		"third/lib: code inner unused: 2deep")
	f.equal("building in it", summary(f.freeze(s, `touch third/lib/code third/lib/inner/deep; put third/lib/code.o; put main y`)), "M main")
	for _, script := range []string{`put third/lib/code 3`, `put third/lib/new`, `rm third/lib/inner/deep`, `put unused/new`} {
		_, err := f.tryFreeze(s, script)
		f.refused(err, "submodule_changed", "submodule")
	}
	f.equal("removed", summary(f.freeze(s, `rm -rf third`)), "D third/lib")
	vendored := f.freeze(s, `rm -rf third/lib; put third/lib/code 2`)
	f.equal("vendored", summary(vendored), "D third/lib A third/lib/code")
	f.equal("its layer", f.inside(s, `ls -A third/lib`, f.layer(s, vendored.Files)), "code")
	hidden := f.pin(PinOptions{HideKey: "k", Hide: func(path string) bool { return path == "third/lib/inner/deep" }})
	f.equal("hidden within", f.inside(hidden, `cd third/lib/inner; ls; git cat-file --batch-all-objects --batch | grep -a deep || true`), "")
	f.equal("the user's repository", f.sh(fingerprint), before)

	f.sh(`GIT_ALLOW_PROTOCOL=file git submodule -q update --init unused`)
	f.equal("once checked out", f.inside(f.pin(PinOptions{}), `cat unused/deep`), "deep")

	head := f.sh(`git -C third/lib checkout -q HEAD~; commit; git rev-parse HEAD`)
	f.equal("moved", f.inside(f.pin(PinOptions{}), `git status -s; cat third/lib/code`), "1")
	moved, err := s.FromCommit(t.Context(), head)
	f.check(err)
	f.equal("moved by a change", f.inside(s, `cat third/lib/code`, f.layer(s, moved.Files)), "1")

	f.sh(`git update-index --cacheinfo 160000,` + strings.Repeat("1", 40) + `,third/lib; git commit -qm unknown`)
	_, err = f.tryPin(PinOptions{})
	f.refused(err, "submodule_missing", "third/lib")
}

func TestLFS(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `git lfs install --local >/dev/null; git lfs track '*.big' >/dev/null; put a.big 'first\n'; put empty.big ''; commit; put a.big 'second\n'`)
	f.sh(`touch a.big; rm .git/hooks/*`)
	dirty, err := f.repo().Dirty(t.Context(), ecosystems.Ecosystems())
	f.check(err)
	f.equal("a touched file", strings.Join(dirty, " "), "")
	f.equal("older", f.inside(f.pin(PinOptions{Commit: "HEAD~"}), `git diff-files --name-only; cat a.big`), "first")
	s := f.pin(PinOptions{})
	f.equal("pinned", f.inside(s, `git diff-files --name-only; touch a.big; git status -s; cat a.big`), "second")
	f.equal("touched", summary(f.freeze(s, `touch *.big`)), "")

	change := f.freeze(s, `put a.big 'third\n'`)
	blob, err := s.ReadFile(t.Context(), change.Tree, "a.big")
	f.check(err)
	f.equal("pointer", string(blob), f.sh(`echo third | git lfs pointer --file=/dev/stdin`)+"\n")
	restored := f.pin(PinOptions{Packs: []string{f.pack(s, change)}})
	f.equal("from the pack", f.inside(restored, `cat a.big`, f.layer(restored, change.Files)), "third")

	f.sh(`put a.big 'uncommitted\n'`)
	s = f.pin(PinOptions{Dirty: true})
	pack := f.pack(s, nil)
	f.sh(`put a.big 'second\n'`)
	f.cache += "2"
	f.equal("uncommitted", f.inside(f.pin(PinOptions{Commit: s.Commit, Packs: []string{pack}}), `cat a.big`), "uncommitted")
	f.equal("hooks and objects in the user's .git", f.sh(`ls .git/hooks; find .git/lfs/objects -type f | wc -l`), "2")

	f.sh(`for object in .git/lfs/objects/*/*/*; do chmod +w $object; echo damaged > $object; done`)
	_, err = f.tryPin(PinOptions{Commit: "HEAD~"})
	f.refused(err, "lfs_missing", "a.big")
}

func TestUncommittedWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project+`; put .gitignore '*.log\n'`)
	if clean := f.pin(PinOptions{Dirty: true}); clean.Commit != f.sh("git rev-parse HEAD") || clean.Uncommitted != nil {
		t.Errorf("a clean checkout gave %s, %q", clean.Commit, clean.Uncommitted)
	}
	f.sh(`put README staged; git add README; put README edited; put 'new dir/a'; put a.log; rm -r src/deep; ln -s nowhere src/deep; chmod +x empty
git rm -q --cached src.txt; git mv src/a.go src/z.go; git config core.autocrlf input; put dos 'a\r\n'`)
	want := f.sh(`export GIT_INDEX_FILE=../index; git add -A; git write-tree`)
	f.sh(`put __pycache__/x.pyc; git init -q nested; put state/key; git prune`)
	before := f.sh(fingerprint)
	if all, err := f.repo().Dirty(t.Context(), ecosystems.Ecosystems()); !slices.Contains(all, "state/key") {
		t.Errorf("with nothing private: %q, %v", all, err)
	}
	take := PinOptions{Dirty: true, Private: []string{f.root + "/state", f.cache}}
	s := f.pin(take)
	f.equal("tree", s.Tree, want)
	f.equal("listed", strings.Join(s.Uncommitted, ","), "README,dos,empty,new dir/a,src/a.go,src/deep,src/deep/er/c.go,src/z.go")
	f.equal("inside", f.inside(s, `git status -s; cat README; git rev-parse HEAD~`), "edited"+f.sh("git rev-parse HEAD"))
	f.equal("again", f.pin(take).Commit, s.Commit)
	f.equal("the user's repository", f.sh(fingerprint), before)
	_, err := f.tryPin(PinOptions{Dirty: true, Commit: f.sh(`git commit-tree -m other HEAD^{tree}`)})
	f.refused(err, "dirty_revision", "--dirty")

	// On another machine, with a change that takes some of it back.
	change := f.freeze(s, `git checkout -q HEAD~ -- src; git rm -qf src/z.go`)
	other := &fixture{TB: t, top: f.top, root: f.dir(), cache: f.dir()}
	other.sh(`git clone -q --no-local ../repo .`)
	there := other.pin(PinOptions{Commit: s.Commit, Packs: []string{f.pack(s, change)}})
	restored, err := there.FromTree(t.Context(), change.Tree)
	f.check(err)
	f.equal("restored", summary(restored)+strings.Join(there.Uncommitted, ","), summary(change)+strings.Join(s.Uncommitted, ","))
}

func TestFS(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `put a/old; put b/kept; put c; put gone/x`)
	f.pin(PinOptions{})
	f.sh(`rm -r a c gone; put a/new; put b/more; put c/in; commit`)
	f.check(fstest.TestFS(f.pin(PinOptions{}).FS(), "a/new", "b/kept", "b/more", "c/in"))

	f.sh(`ln -s ../b a/up; ln -s /etc/passwd absolute; ln -s ../manifest out; ln -s loop loop; commit`)
	files := f.pin(PinOptions{}).FS()
	for path, want := range map[string]error{"a/up/kept": nil, "a/old": fs.ErrNotExist, "gone/x": fs.ErrNotExist, "absolute": fs.ErrNotExist, "out": fs.ErrNotExist, "loop": fs.ErrNotExist} {
		if _, err := fs.ReadFile(files, path); !errors.Is(err, want) {
			t.Errorf("ReadFile(%s) = %v, want %v", path, err, want)
		}
	}
	if _, err := os.Stat(filepath.Join(f.root, "absolute")); err != nil {
		t.Errorf("the link leads nowhere even outside: %v", err)
	}
}
