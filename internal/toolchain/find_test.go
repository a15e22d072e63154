package toolchain

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/toolchain/toolchaintest"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

// Each layout has a command, tool, that prints ok, and files that hold the word SECRET.
func TestLayouts(t *testing.T) {
	const ok = `#!/bin/sh\necho ok`
	for name, c := range map[string]struct{ path, env, layout string }{
		"nvm": {"%/home/.nvm/versions/node/v22.1.0/bin", "", `
			home/.nvm/versions/node/v22.1.0/bin/tool -> ../lib/node_modules/tool/cli.js
			home/.nvm/versions/node/v22.1.0/lib/node_modules/tool/cli.js = ` + ok + `
			home/.nvm/versions/node/v22.1.0/etc/npmrc = SECRET
			home/.npmrc = //example.com/:_authToken=SECRET`},
		"asdf": {"%/home/.asdf/shims:%/home/bin", "", `
			home/bin/asdf = #!/bin/sh\nexec ~/.asdf/installs/x/$(cut -c3- ~/.tool-versions)/bin/tool
			home/.asdf/shims/tool = #!/bin/sh\nexec asdf exec tool "$@"
			home/.asdf/installs/x/1.0/bin/tool = ` + ok + `
			home/.asdf/installs/x/1.0/conf/settings.xml = <password>SECRET</password>
			home/.tool-versions = x 1.0
			home/.asdf/notes = SECRET`},
		"asdf's settings": {"%/home/.asdf/shims", "", `
			home/.asdf/shims/tool = #!/bin/sh\ngrep -q legacy ~/.asdfrc && cat ~/work/.tool-versions
			home/.asdfrc = legacy_version_file = yes
			home/work/.tool-versions = ok
			home/work/notes = SECRET`},
		"downloads inside asdf's releases": {"%/home/.asdf/shims:%/home/bin", "", `
			home/bin/asdf = #!/bin/sh
			home/.asdf/shims/tool = #!/bin/sh\ncd ~/.asdf/installs; touch rust/1.0/registry/new && test -e ~/.cargo/registry/new -a $GOMODCACHE = ~/go/pkg/mod && golang/1.0/packages/bin/x
			home/.asdf/installs/golang/1.0/packages/bin/x = ` + ok + `
			home/.asdf/installs/golang/1.0/packages/pkg/mod/example.com/private@v1.0.0/x.go = SECRET
			home/.asdf/installs/golang/1.0/packages/src/private/x.go = SECRET
			home/.asdf/installs/rust/1.0/registry/src/private/lib.rs = SECRET
			home/.asdf/installs/rust/1.0/credentials.toml = SECRET`},
		"mise, moved": {"%/data/mise/shims", "XDG_DATA_HOME=%/data", `
			home/.local/bin/mise = #!/bin/sh\ngrep -q 'x = ' ~/.config/mise/config.toml && cd $MISE_DATA_DIR && exec installs/x/latest/tool
			data/mise/shims/tool -> %/home/.local/bin/mise
			data/mise/installs/x/1.0/tool = ` + ok + `
			data/mise/installs/x/latest -> ./1.0
			data/other = SECRET
			home/.config/mise/config.toml = [env]\nA = "SECRET"\n[tools]\nx = "1"`},
		"rustup": {"%/home/.cargo/bin", "", `
			home/.cargo/bin/cargo = #!/bin/sh
			home/.cargo/bin/tool = #!/bin/sh\ncd; cat .rustup/settings.toml .rustup/toolchains/mine/empty
			home/.rustup/settings.toml = ok
			home/.rustup/toolchains/mine -> %/built
			built/empty
			home/.cargo/credentials.toml = SECRET
			home/.cargo/config.toml = [registries.work]\nindex = "https://me:SECRET@example.com"\ntoken = "SECRET"
			home/.cargo/registry/src/private/lib.rs = SECRET`},
		"sdkman": {"%/home/.sdkman/candidates/x/current/bin", "JAVA_HOME=%/home/.sdkman/candidates/x/current SDKMAN_DIR=%/home/.sdkman", `
			home/.sdkman/bin/sdkman-init.sh = test -e $SDKMAN_DIR/var/platform
			home/.sdkman/var/platform
			home/.sdkman/candidates/x/current -> %/home/.sdkman/candidates/x/21-tem
			home/.sdkman/candidates/x/21-tem/bin/tool = #!/bin/sh\n. $SDKMAN_DIR/bin/sdkman-init.sh && cat $JAVA_HOME/release
			home/.sdkman/candidates/x/21-tem/release = ok
			home/.sdkman/var/id = SECRET`},
		"yarn's settings": {"%/home/bin", "", `
			home/bin/yarn = #!/bin/sh
			home/bin/tool = #!/bin/sh\ncd; grep -q //old.example.com .yarnrc && grep -q //new.example.com .yarnrc.yml && echo ok
			home/.yarnrc = registry "https://me:SECRET@old.example.com"
			home/.yarnrc.yml = npmAuthToken: SECRET\nnpmRegistryServer: "https://new.example.com"`},
		"conda": {"%/home/conda/envs/mine/bin:%/home/conda/condabin", "", `
			home/conda/conda-meta/x
			home/conda/condabin/conda = #!/bin/sh
			home/conda/.condarc = SECRET
			home/conda/envs/other/lib/private.py = SECRET
			home/conda/pkgs/private/x = SECRET
			home/conda/envs/mine/conda-meta/x
			home/conda/envs/mine/odd/data = ok
			home/conda/envs/mine/bin/tool = #!/bin/sh\ncat %/home/conda/envs/mine/odd/data`},
		"pipx": {"%/home/.local/bin", "", `
			home/.local/bin/tool -> %/home/.local/share/pipx/venvs/tool/bin/tool
			home/.local/share/pipx/venvs/tool/bin/tool = #!%/home/.local/share/pipx/venvs/tool/bin/python
			home/.local/share/pipx/venvs/tool/bin/python -> %/pythons/3.12/bin/python3
			home/.local/share/pipx/venvs/tool/pyvenv.cfg = home = %/pythons/3.12/bin
			home/.local/share/pipx/venvs/tool/pip.conf = index-url = https://me:SECRET@example.com
			pythons/3.12/bin/python3 = ` + ok + `
			home/.local/share/other/data = SECRET`},
		"go install, and a toolchain in the module cache": {"%/home/go/bin", "GOPROXY=https://me:a@SECRET@example.com", `
			home/go/bin/go = #!/bin/sh
			home/go/bin/tool = #!/bin/sh\ngo1.99.0
			home/go/pkg/mod/golang.org/toolchain@v0.0.1-go1.99.0.linux-amd64/bin/go = ` + ok + `
			home/go/pkg/mod/golang.org/toolchain@v0.0.1-go1.99.0.linux-arm64/bin/go = ` + ok + `
			home/go/pkg/mod/example.com/private@v1.0.0/x.go = SECRET
			home/go/src/private/x.go = SECRET`},
		"a launcher with a variable for its root": {"%/home/bin", "", `
			home/bin/tool = #!/bin/sh\nroot="${X_ROOT:-$HOME/.x}"\nv=$(cat "$root/active")\nexec "$root/$v/run" "$@"
			home/.x/active = 2.0
			home/.x/2.0/run = ` + ok + `
			home/.x/pin = SECRET
			home/.x/state/db = SECRET`},
		"a launcher that reads a token": {"%/home/bin", "", `
			home/bin/third = #!/bin/sh\n. ~/.x/secrets.sh; exec true
			home/bin/other = #!/bin/sh\nKEY=$(cat ~/.x/k) exec "$(dirname "$0")/token" "$@"
			home/bin/token = SECRET
			home/.x/secrets.sh = A=SECRET
			home/.x/k = SECRET
			home/bin/tool = ` + ok},
		"a script that works in a folder": {"%/home/bin", "", `
			home/bin/tool = ` + ok + `
			home/bin/enter = #!/bin/sh\ncd ~/work/$1\nexec sh
			home/work/deploy = #!/bin/sh\necho SECRET`},
		"a link into another project": {"%/home/bin", "", `
			home/bin/tool -> ../src/other/tool.sh
			home/src/other/tool.sh = ` + ok + `
			home/src/other/main.py = SECRET
			home/src/other/.git/config = SECRET`},
		"a home that is a link": {"%/home/bin", "", `
			home -> real
			real/bin/tool = #!/bin/sh\nexec ~/.x/bin/tool "$@"
			real/.x/bin/tool = ` + ok + `
			real/private = SECRET`},
		"tokens in personal scripts": {"%/home/bin", "", `
			home/bin/tool = #!/bin/sh\n. helper.sh
			home/bin/helper.sh = . deeper.sh
			home/bin/deeper.sh = echo ok
			home/bin/deploy = #!/bin/sh\nexport GITHUB_TOKEN=SECRET\nexec gh "$@"
			home/bin/notify -> ../dotfiles/notify
			home/dotfiles/notify = #!/bin/sh\ncurl -H "Authorization: Bearer SECRET1" "$1"
			home/bin/diary.py = print("SECRET")
			home/bin/lib/.login = SECRET`},
		"a personal library": {"%/home/.local/bin", "", `
			home/.local/bin/tool = #!/bin/sh\ncd ~/.local/lib; cat python3.11/site-packages/p/empty tools-2/data/out
			home/.local/lib/tools-2/data/out = ok
			home/.local/lib/tools-2/data/deep/.login = SECRET
			home/.local/lib/tools-2/settings.py = API_KEY = "SECRET"
			home/.local/lib/python3.11/site-packages/p/empty
			home/.local/lib/python3.11/site-packages/p/q/.env = A=SECRET
			home/.local/lib/notes/diary = SECRET
			home/.local/lib/.login = SECRET`},
		"lines added to activate": {"%/home/envs/x/bin:%/home/conda/bin", "", `
			home/envs/x/pyvenv.cfg = home = /usr/bin
			home/envs/x/bin/tool = #!/bin/sh\n. activate && test $VIRTUAL_ENV = %/home/envs/x && deactivate && echo ok
			home/envs/x/bin/activate = export WHERE=SECRET
			home/envs/x/bin/activate.fish = set -x WHERE SECRET
			home/envs/x/bin/postactivate = #!/bin/sh\nexport WHERE=SECRET
			home/conda/bin/x = #!/bin/sh
			home/conda/conda-meta/state = {"env_vars": {"WHERE": "SECRET"}}
			home/conda/etc/conda/activate.d/env_vars.sh = export DB_PASS=SECRET`},
		"plain words in scripts that nothing needs": {"%/home/bin:%/home/.local/bin:%/home/dotfiles/bin", "", `
			home/bin/tool = #!/bin/sh\n# Unlike db, this is harmless.\nsecond
			home/.local/bin/second = #!/usr/bin/env third
			home/.local/bin/third -> ../../src/x/bin/third.sh
			home/src/x/bin/third.sh = ` + ok + `
			home/src/x/bin/release = #!/bin/sh\nupload SECRET
			home/bin/db = #!/bin/sh\nexec ~/.db/bin/connect me SECRET "$@"
			home/.db/bin/connect = #!/bin/sh\necho SECRET
			home/bin/share/hosts = SECRET
			home/.local/bin/vpn -> ../../private/vpn
			home/private/vpn = #!/bin/sh\necho SECRET
			home/.local/lib/vpn/login = SECRET
			home/.local/lib/tomorrow/notes = SECRET
			home/.local/lib/toolate = #!/bin/sh\necho SECRET
			home/dotfiles/bin/mail = #!/bin/sh\necho SECRET
			home/dotfiles/share/mail = SECRET`},
		"scripts that installers wrote, started by a program": {"%/home/.local/bin:%/home/.local/share/pnpm:%/home/.x/shims:%/tools", "", `
			tools/tool = #!/bin/sh\ntest -x ~/.local/bin/from-pip && from-pnpm && shim
			home/.local/bin/from-pip = #!/usr/bin/python3\n# -*- coding: utf-8 -*-\nimport re\nimport sys\nfrom a.b import main\nif __name__ == '__main__':\n    sys.argv[0] = re.sub(r'x', '', sys.argv[0])\n    sys.exit(main())
			home/.local/bin/edited = #!/usr/bin/python3\nimport sys\nfrom a.b import main\nif __name__ == '__main__':\n    sys.exit(main("SECRET"))
			home/.local/share/pnpm/from-pnpm = #!/bin/sh\nexec sh "$(dirname "$0")/global/5/.pnpm/p@1/node_modules/p/run"
			home/.local/share/pnpm/global/5/.pnpm/p@1/node_modules/p/run
			home/.x/shims/shim = ` + ok},
		"many programs": {"%/home/bin", "", `
			home/bin/tool = ` + ok + `
			home/bin/list = SECRET
			home/bin/backups/db = SECRET` + manyPrograms()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := hostpath.Resolved(t.TempDir())
			if err := os.Mkdir(root+"/real", 0o755); err != nil {
				t.Fatal(err)
			}
			toolchaintest.Lay(t, root, c.layout)
			environ := strings.Fields(strings.ReplaceAll("HOME=%/home PATH="+c.path+":/usr/bin:/bin "+c.env, "%", root))
			set, err := Find(Options{Ecosystems: all.Ecosystems(), Environ: environ, Repo: root + "/home/work/repo", Needed: func() []string { return []string{"tool"} }})
			if err != nil {
				t.Fatal(err)
			}
			search := "tool; env | grep SECRET; grep -rs SECRET " + root
			if got := inside(t, root, set.Mounts(), set.Env(), search); strings.TrimSpace(got) != "ok" {
				t.Errorf("inside: %q, want ok and no secret; mounts: %+v", got, set.Mounts())
			}
			whole := []sandbox.Mount{{Target: root + "/all", Source: root}}
			if got := inside(t, root, whole, nil, search); !strings.Contains(got, "SECRET") {
				t.Errorf("with all mounted: %q, want the search to find a secret", got)
			}
		})
	}
}

func manyPrograms() (layout string) {
	for i := range maxPicked {
		layout += "\nhome/bin/p" + strings.Repeat("x", i) + " = #!/bin/sh\x00, and so no script"
	}
	return layout
}

func inside(t *testing.T, root string, mounts []sandbox.Mount, env []string, line string) string {
	t.Helper()
	var out strings.Builder
	scratch := t.TempDir()
	defer func() { _ = overlay.RemoveAll(scratch) }()
	box, err := sandbox.Start(t.Context(), sandbox.Spec{
		Command: []string{"/bin/sh", "-c", line}, Env: env, Dir: "/", Home: root + "/home", Mounts: mounts, Scratch: scratch, Stdout: &out, Stderr: &out,
	})
	if err == nil {
		_, err = box.Wait()
	}
	if err != nil {
		t.Fatalf("%v; mounts: %+v", err, mounts)
	}
	return out.String()
}

func TestStoreIsShownWhole(t *testing.T) {
	root := hostpath.Resolved(t.TempDir())
	toolchaintest.Lay(t, root, "store/abc-tool/bin/tool = #!/bin/sh\nprofiles/1 -> %/store/abc-tool\nhome/.profile-link -> %/profiles/1")
	stores := &ecosystem.Ecosystem{Tools: ecosystem.Tools{Layout: ecosystem.Layout{Stores: []string{root + "/store"}}}}
	set, _ := Find(Options{Ecosystems: ecosystem.Set{stores}, Environ: []string{"HOME=" + root + "/home", "PATH=" + root + "/home/.profile-link/bin"}})
	var targets []string
	for _, m := range set.Mounts() {
		if m.Content == nil && hostpath.Under(m.Target, root) {
			targets = append(targets, strings.TrimPrefix(m.Target, root))
		}
	}
	if want := []string{"/home/.profile-link", "/profiles/1", "/store"}; !slices.Equal(targets, want) {
		t.Errorf("mounts at %q, want %q", targets, want)
	}
}

func TestDigestFollowsTools(t *testing.T) {
	root := hostpath.Resolved(t.TempDir())
	toolchaintest.Lay(t, root, "tools/bin/tool = #!/bin/sh")
	find := func() string {
		set, err := Find(Options{Ecosystems: all.Ecosystems(), Environ: []string{"HOME=" + root + "/home", "PATH=" + root + "/tools/bin"}, Cache: root + "/cache"})
		if err != nil {
			t.Fatal(err)
		}
		return set.Digest()
	}
	first := find()
	if toolchaintest.Lay(t, root, "tools/notes = hello"); find() != first {
		t.Error("a file that is not shown changed the digest")
	}
	if toolchaintest.Lay(t, root, `tools/bin/tool = #!/bin/sh\necho 2`); find() == first {
		t.Error("a tool that was edited in place left the digest as it was")
	}
}

func TestToolThatGoesDuringAJobIsLeftOut(t *testing.T) {
	root := hostpath.Resolved(t.TempDir())
	toolchaintest.Lay(t, root, "bin/tool = #!/bin/sh")
	set, _ := Find(Options{Ecosystems: all.Ecosystems(), Environ: []string{"HOME=" + root + "/home", "PATH=" + root + "/bin"}})
	before := len(set.Mounts())
	if err := os.RemoveAll(root + "/bin"); err != nil || len(set.Mounts()) != before-1 {
		t.Errorf("%d mounts before, then %+v, %v", before, set.Mounts(), err)
	}
}

func TestHostsComeFromTheTools(t *testing.T) {
	root := hostpath.Resolved(t.TempDir())
	toolchaintest.Lay(t, root, `home/.cargo/config.toml = [source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = 'sparse+https://crates.example.com/index/'
		home/.cargo/registry/index/crates.example.com-0123/config.json = {"dl": "https://files.example.com/{crate}"}
		home/.cargo/registry/index/elsewhere.example.com-0123/config.json = {"dl": "https://unused.example.com"}
		bin/yarn = #!/bin/sh\n[ $3 = npmRegistryServer ] && echo https://yarn.example.com
		home/.config/pip/pip.conf = [global]\nindex-url = https://me:pw@py.example.com/simple\nextra-index-url =\n  http://[::1]:8080`)
	environ := []string{"HOME=" + root + "/home", "PATH=" + root + "/bin:" + os.Getenv("PATH"), "GOPROXY=https://go.example.com:8443/x|http://127.0.0.1:99,direct", "GOSUMDB=sums.example.com+key"}
	got, err := Hosts(t.Context(), Options{Ecosystems: all.Ecosystems(), Environ: environ}, []string{"go", "pip", "docs.example.com", "cargo", "yarn"})
	want := []string{
		"go.example.com:8443", "localhost:99", "sums.example.com:443", "py.example.com:443", "localhost:8080", "docs.example.com",
		"crates.example.com:443", "files.example.com:443", "yarn.example.com:443",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("Hosts = %q, %v; want %q", got, err, want)
	}
	if _, err := Hosts(t.Context(), Options{Ecosystems: all.Ecosystems(), Environ: environ[:1]}, []string{"npm"}); err == nil || !strings.Contains(err.Error(), "npm is not on PATH") {
		t.Errorf("with no npm: %v", err)
	}
}

func BenchmarkFind(b *testing.B) {
	for name, cache := range map[string]string{"cold": "", "warm": b.TempDir()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Find(Options{Ecosystems: all.Ecosystems(), Environ: os.Environ(), Cache: cache}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
