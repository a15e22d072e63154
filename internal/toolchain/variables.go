package toolchain

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// settings choose how tools behave. They are passed as they are.
var settings = []string{
	"LANG", "LANGUAGE", "TZ", "LOCALE_ARCHIVE",
	"CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_PREFIX_PATH",
	"NIX_CC", "NIX_BINTOOLS", "NIX_CFLAGS_COMPILE", "NIX_LDFLAGS", "NIX_STORE",
	"GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "GOAMD64", "GOARM64", "GOPRIVATE", "GONOSUMDB", "GONOPROXY", "GOSUMDB", "GOINSECURE",
	"CGO_ENABLED", "CGO_CFLAGS", "CGO_CXXFLAGS", "CGO_CPPFLAGS", "CGO_LDFLAGS",
	"RUSTUP_TOOLCHAIN", "RUSTFLAGS", "PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "GOENV_VERSION", "JENV_VERSION",
	"CONDA_DEFAULT_ENV", "PYTHONDONTWRITEBYTECODE", "COREPACK_ENABLE_AUTO_PIN",
	"ASDF_DIR", "ASDF_CONFIG_FILE", "ASDF_GOLANG_MOD_VERSION_ENABLED", "ASDF_NODEJS_LEGACY_FILE_DYNAMIC_STRATEGY",
}

// installations name a folder that holds one tool, which is shown whole.
var installations = []string{
	"GOROOT", "JAVA_HOME", "M2_HOME", "MAVEN_HOME", "GRADLE_HOME", "ANDROID_HOME", "DOTNET_ROOT",
	"GEM_HOME", "VIRTUAL_ENV", "CONDA_PREFIX",
}

// searchPaths list folders of libraries. Those that are plainly such folders are shown.
var searchPaths = []string{"LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH", "PYTHONPATH", "NODE_PATH", "GEM_PATH"}

// consulted are read by a survey and not passed as they are.
var consulted = []string{"HOME", "PATH", "USER", "GOENV", "GOPATH", "GOMODCACHE", "GOPROXY", "CARGO_HOME", "MISE_CONFIG_DIR", "YARN_GLOBAL_FOLDER", "YARN_CACHE_FOLDER"}

func passed(name string) bool {
	return slices.Contains(settings, name) || slices.Contains(installations, name) || slices.Contains(searchPaths, name) ||
		strings.HasPrefix(name, "LC_") && !credentialName(name) ||
		strings.HasPrefix(name, "NIX_") && strings.Contains(name, "_WRAPPER_TARGET_") ||
		textmatch.HasAnyPrefix(name, "ASDF_", "MISE_") && strings.HasSuffix(name, "_VERSION")
}

// variables is the sandbox's environment.
func (s *survey) variables() []string {
	env := readSettings(s.goEnvFile())
	maps.Copy(env, s.env)
	maps.DeleteFunc(env, func(name, value string) bool { return !passed(name) || value == "" || holdsCredential(value) })
	maps.Copy(env, s.added)
	if name := s.env["USER"]; name != "" && name != "root" { // root is someone else inside
		env["USER"], env["LOGNAME"] = name, name
	}
	env["HOME"], env["PATH"] = s.home, s.searchPath()
	return pairs(env)
}

// searchPath is the caller's PATH with the repository's own folders last, where
// a file that a change adds cannot stand in for a tool. Dependency folders, which
// no change reaches, keep their place.
func (s *survey) searchPath() string {
	var first, last []string
	for _, dir := range filepath.SplitList(s.env["PATH"]) {
		switch real := realPath(dir); {
		case !filepath.IsAbs(dir):
			last = append(last, filepath.Clean(dir))
		case !s.inCheckout(real):
			first = append(first, dir)
		case exists(filepath.Join(real, "../pyvenv.cfg")) || strings.HasSuffix(real, "/node_modules/.bin"):
			first = append(first, real)
		default:
			last = append(last, real)
		}
	}
	var unique []string
	for _, dir := range slices.Concat(first, s.morePath, last) {
		if !slices.Contains(unique, dir) {
			unique = append(unique, dir)
		}
	}
	return strings.Join(unique, ":")
}

func pairs(env map[string]string) []string {
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}
