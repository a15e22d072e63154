package toolchain

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// manager is a tool that keeps other tools in a folder of its own, where no script or link leads.
type manager struct {
	// command must be on PATH for the folder to be shown. Empty means that the folder is enough.
	command string
	// variable moves the folder from its usual place under the home folder. With no usual place, it must be set.
	variable, usual string
	// parts are what is shown of it; with none, all of it is.
	parts []string
}

var managers = []manager{
	{"cargo", "RUSTUP_HOME", ".rustup", []string{"toolchains", "settings.toml"}},
	{"", "PYENV_ROOT", ".pyenv", []string{"versions", "version"}},
	{"", "RBENV_ROOT", ".rbenv", []string{"versions", "version"}},
	{"", "NODENV_ROOT", ".nodenv", []string{"versions", "version"}},
	{"", "GOENV_ROOT", ".goenv", []string{"versions", "version"}},
	{"", "JENV_ROOT", ".jenv", []string{"versions", "version"}},
	{"asdf", "ASDF_DATA_DIR", ".asdf", []string{"installs", "plugins", "shims"}},
	{"", "MISE_DATA_DIR", ".local/share/mise", []string{"installs", "plugins"}},
	{"volta", "VOLTA_HOME", ".volta", []string{"tools/image", "tools/user", "tools/shared", "layout.v3", "layout.v4"}},
	{"", "NVM_DIR", ".nvm", []string{"nvm.sh", "nvm-exec", "alias", "versions"}},
	{"", "SDKMAN_DIR", "", []string{"bin", "src", "ext", "libexec", "contrib", "candidates", "etc/config", "var/{platform,candidates,version,delay_upgrade}"}},
	{"uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", nil},
	{"corepack", "COREPACK_HOME", ".cache/node/corepack", []string{"v1", "lastKnownGood.json"}},
	{"pnpm", "PNPM_HOME", ".local/share/pnpm", []string{".tools"}},
	{"", "PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright", []string{"chromium*", "firefox-*", "webkit-*", "ffmpeg-*"}},
	{"", "PUPPETEER_CACHE_DIR", ".cache/puppeteer", nil},
	{"", "CYPRESS_CACHE_FOLDER", ".cache/Cypress", nil},
}

func (s *survey) versionManagers() {
	for _, m := range managers {
		if m.command != "" && s.lookPath(m.command) == "" || m.usual == "" && s.env[m.variable] == "" {
			continue
		}
		root := s.dir(m.variable, m.usual)
		dir, ok := s.reach(root)
		if !ok || !isDir(dir) {
			continue
		}
		if root != filepath.Join(s.home, m.usual) || s.env[m.variable] != "" {
			s.added[m.variable] = root
		}
		if m.parts == nil {
			s.tree(dir)
		}
		s.read[dir] = hostpath.StampOf(dir)
		for _, part := range m.parts {
			for _, path := range glob(dir, part) {
				s.tree(path)
				s.file(path)
			}
		}
	}
	// rustup makes its working folders if they are missing, which only the home folder would allow.
	if root := realPath(s.added["RUSTUP_HOME"]); root != "" && !sandbox.IsSystem(root) && !s.beneathBind(root) && !s.binds[root] {
		for _, name := range []string{"update-hashes", "downloads", "tmp"} {
			s.contents[filepath.Join(root, name, ".keep")] = []byte("\n")
		}
	}
	s.file(filepath.Join(s.home, ".tool-versions"))
	if s.readsToolVersions() {
		s.toolVersions()
	}
	s.read[s.goEnvFile()] = hostpath.StampOf(s.goEnvFile())
	if isDir(s.dir("MISE_DATA_DIR", ".local/share/mise")) {
		s.miseSettings()
	}
}

// readsToolVersions tells asdf and mise by PATH alone.
func (u user) readsToolVersions() bool {
	return textmatch.ContainsAny(u.env["PATH"], "asdf", "/mise/") || u.env["ASDF_DATA_DIR"] != ""
}

// toolVersions shows asdf's settings, and the choices that it inherits from the folders above the repository.
func (s *survey) toolVersions() {
	s.file(s.dir("ASDF_CONFIG_FILE", ".asdfrc"))
	for dir := filepath.Dir(s.repo); len(dir) > 1; dir = filepath.Dir(dir) {
		s.file(filepath.Join(dir, ".tool-versions"))
	}
}

// releasesOf lists what asdf and mise have installed of a language.
func (u user) releasesOf(language string) []string {
	if !u.readsToolVersions() {
		return nil
	}
	pattern := "installs/" + language + "/*"
	return slices.Concat(glob(realPath(u.dir("ASDF_DATA_DIR", ".asdf")), pattern), glob(realPath(u.dir("MISE_DATA_DIR", ".local/share/mise")), pattern))
}

// goModuleCaches lists where the user's modules may be: asdf gives each release of Go a GOPATH of its own.
func (u user) goModuleCaches() []string {
	caches := []string{u.goModules()}
	for _, release := range u.releasesOf("{go,golang}") {
		caches = append(caches, filepath.Join(release, "packages/pkg/mod"))
	}
	return caches
}

// cargoHomes does the same for crates.
func (u user) cargoHomes() []string {
	return append([]string{u.cargoHome()}, u.releasesOf("rust")...)
}

// withholdDownloads keeps out the other projects' code that lies inside a release, and leads its tool to the repository's own caches.
func (s *survey) withholdDownloads() {
	for _, release := range s.releasesOf("{go,golang}") {
		s.withheld = append(s.withheld, filepath.Join(release, "packages/pkg"), filepath.Join(release, "packages/src"))
		s.added["GOMODCACHE"] = filepath.Join(s.home, "go/pkg/mod")
	}
	for _, release := range s.releasesOf("rust") {
		if info, err := os.Lstat(release); err != nil || !info.IsDir() {
			continue
		}
		for _, name := range []string{"registry", "git"} {
			own := filepath.Join(s.realHome, ".cargo", name)
			s.withheld = append(s.withheld, filepath.Join(release, name))
			s.links[filepath.Join(release, name)], s.contents[filepath.Join(own, ".keep")] = own, []byte("\n")
		}
	}
}

// holdsWithheld reports whether a folder cannot be shown whole for what lies in it.
func (s *survey) holdsWithheld(dir string) bool {
	return slices.ContainsFunc(s.withheld, func(path string) bool { return within(path, dir) })
}

// miseSettings passes on which versions the user chose, and not the variables that the same file may set.
func (s *survey) miseSettings() {
	path := realPath(filepath.Join(s.dir("MISE_CONFIG_DIR", ".config/mise"), "config.toml"))
	s.read[path] = hostpath.StampOf(path)
	tools, keep := "[tools]\n", false
	for line := range strings.Lines(string(head(path, maxScript))) {
		if section := strings.TrimSpace(line); strings.HasPrefix(section, "[") {
			keep = section == "[tools]"
		} else if keep && !holdsCredential(line) {
			tools += line
		}
	}
	s.contents[filepath.Join(s.realHome, ".config/mise/config.toml")] = []byte(tools)
	if s.repo != "" {
		s.added["MISE_TRUSTED_CONFIG_PATHS"] = s.repo // it runs inside
	}
}

// goToolchains puts on PATH the releases of Go that the go command has downloaded
// into its module cache. It looks there for go1.N.P before it asks the network.
func (s *survey) goToolchains() {
	if s.lookPath("go") == "" || s.goSettings()["GOTOOLCHAIN"] == "local" {
		return
	}
	const start = "toolchain@v0.0.1-"
	end := "." + runtime.GOOS + "-" + runtime.GOARCH
	var roots []string
	for _, cache := range s.goModuleCaches() {
		dir := filepath.Join(cache, "golang.org")
		s.read[dir] = hostpath.StampOf(dir)
		roots = append(roots, glob(dir, start+"go*"+end)...)
	}
	links := filepath.Join(s.realHome, ".go-releases")
	for _, root := range roots {
		s.tree(root)
		s.links[filepath.Join(links, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(root), start), end))] = filepath.Join(root, "bin/go")
		s.morePath = []string{links}
	}
}

// glob matches a pattern beneath a folder whose own name is no pattern.
func glob(dir, pattern string) []string {
	matches, _ := doublestar.Glob(os.DirFS(dir), pattern)
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}
